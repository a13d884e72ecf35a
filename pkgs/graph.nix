# Reads the import graph of the Go code, so that each component is built from its own files alone.
# It uses only Nix's built-in functions, which lets a test compare it with `go list` on any Nix.
{ root }:
let
  inherit (builtins) attrNames concatMap elem filter head isList match readDir readFile split;

  isSource = name: match ".*\\.go" name != null && match ".*_test\\.go" name == null;
  entries = dir: readDir (root + "/${dir}");
  sourcesOf = dir: filter isSource (attrNames (entries dir));

  # gofmt puts all imports before the first declaration, one a line.
  importsOfFile =
    file:
    let
      header = head (split "\n(func|type|var|const) " (readFile file));
    in
    map (found: builtins.elemAt found 2) (filter isList (split "\n(\t|import )([A-Za-z0-9_.]+ )?\"([^\"]+)\"" header));
  unique = list: attrNames (builtins.listToAttrs (map (name: { inherit name; value = null; }) list));

  ownFolder = path: let found = match "mothership/(.*)" path; in if found == null then [ ] else found;
  node = dir: {
    key = dir;
    imports = unique (concatMap (name: importsOfFile (root + "/${dir}/${name}")) (sourcesOf dir));
  };
  closure =
    dirs:
    builtins.genericClosure {
      startSet = map node dirs;
      operator = package: map node (concatMap ownFolder package.imports);
    };

  # A package's files are those of its folder, and of the folders below it that are no packages, which it may embed.
  filesOf =
    dir:
    concatMap (
      name:
      if (entries dir).${name} != "directory" then
        if match ".*(_test\\.go|\\.md|\\.txtar)" name == null then [ "${dir}/${name}" ] else [ ]
      else if sourcesOf "${dir}/${name}" == [ ] && name != "testdata" then
        filesOf "${dir}/${name}"
      else
        [ ]
    ) (attrNames (entries dir));

  sourceOf =
    files:
    let
      prefix = builtins.stringLength (toString root) + 1;
      above = file: if file == "." then [ ] else [ file ] ++ above (dirOf file);
      kept = unique (concatMap above ([ "go.mod" "go.sum" ] ++ files));
    in
    builtins.path {
      name = "source";
      path = root;
      filter = path: _: elem (builtins.substring prefix (builtins.stringLength path) path) kept;
    };

  components = filter (name: (entries "cmd").${name} == "directory") (attrNames (entries "cmd"));
in
{
  inherit components;
  # The source of one component. Its store path changes only with a file that the component is built from.
  source = name: sourceOf (concatMap (package: filesOf package.key) (closure [ "cmd/${name}" ]));
  # go.mod and go.sum alone.
  moduleSource = sourceOf [ ];
  # The packages of the standard library and of other modules that any component imports.
  dependencies = filter (path: ownFolder path == [ ]) (
    unique (concatMap (package: package.imports) (closure (map (name: "cmd/${name}") components)))
  );
}
