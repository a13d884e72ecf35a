# The files that each kind of build sees, but for a component's, which graph.nix finds. A doc is in none that a host builds.
{ lib }:
let
  inherit (lib.fileset) fileFilter unions;
  source =
    sets:
    lib.fileset.toSource {
      root = ../.;
      fileset = unions sets;
    };
  module = unions [
    ../go.mod
    ../go.sum
  ];
  code = map (fileFilter (file: !file.hasExt "md" && !file.hasExt "txtar" && !lib.hasSuffix "_test.go" file.name)) [
    ../cmd
    ../internal
    ../migrations
  ];
in
{
  # `go mod vendor` also takes what tests and examples import.
  vendor = source [
    module
    (fileFilter (file: file.hasExt "go") ../.)
  ];
  install = source [
    (fileFilter (file: !file.hasExt "nix") ../modules)
    (fileFilter (file: file.hasExt "sh") ../migrations)
  ];
  deep = source (
    [
      module
      ../tests/deep
      ../tests/harness
    ]
    ++ code
  );
  everything = source [ ../. ];
}
