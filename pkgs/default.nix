# All of Mothership, installed as `make install` does it. `components` has a package for each folder of cmd.
{
  lib,
  callPackage,
  runCommand,
  gitMinimal,
  jq,
}:
let
  sources = import ./sources.nix { inherit lib; };
  buildGo = callPackage ./go.nix { inherit sources; };

  graph = import ./graph.nix { root = ../.; };
  cache = import ./cache.nix;

  # All that the components import from outside, compiled once. It changes only with go.sum, or with a new import.
  dependencies = buildGo {
    pname = "mothership-dependencies";
    src = graph.moduleSource;
    buildPhase = cache.fill (lib.fileContents ../go.tags) graph.dependencies;
    dontInstall = true;
    dontFixup = true;
  };

  component =
    name:
    buildGo {
      pname = name;
      src = graph.source name;
      subPackages = [ "cmd/${name}" ];
      # Not preBuild, which the download of the modules would run too.
      postConfigure = cache.lend dependencies;
      meta = {
        description = "${name}, a component of Mothership";
        mainProgram = name;
      };
    };
  components = lib.genAttrs graph.components component;

  tests = {
    unit = buildGo {
      pname = "mothership-unit-tests";
      src = sources.everything;
      subPackages = [ "migrations" ];
      doCheck = true;
      nativeCheckInputs = [
        gitMinimal
        jq
      ];
      checkPhase = ''HOME=$TMPDIR go test -tags="$(cat go.tags)" ./internal/... ./migrations/...'';
    };
    deep = buildGo {
      pname = "mothership-deep";
      src = sources.deep;
      buildPhase = "go test -c -o $GOPATH/bin/deep.test ./tests/deep";
    };
  };
in
runCommand "mothership-0"
  {
    passthru = { inherit components tests; };
    meta = {
      description = "The control plane of a self-hosted site";
      mainProgram = "mothership";
      platforms = lib.platforms.linux;
    };
  }
  ''
    cp -r --no-preserve=mode ${sources.install}/. .
    mkdir bin
    ln -s ${toString (map lib.getExe (lib.attrValues components))} bin
    PREFIX=$out sh modules/host/install.sh
  ''
