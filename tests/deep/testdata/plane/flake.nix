# A control plane that builds without nixpkgs. Each component names its release, then becomes the installed binary.
{
  inputs.nixpkgs = {
    url = "git+file:///srv/deep/nixpkgs";
    flake = false;
  };
  outputs =
    { nixpkgs, ... }:
    let
      machine = builtins.fromJSON (builtins.readFile ./machine.json);
      script =
        name: text:
        derivation {
          inherit name;
          inherit (machine) system PATH;
          builder = "/bin/sh";
          args = [
            "-ec"
            text
          ];
        };
      component =
        name: _:
        let
          release = builtins.readFile ./cmd/${name}/release;
        in
        script "${name}-${release}" ''
          case ${release} in *broken) echo 'main.go:1: undefined: oops' >&2; exit 1 ;; esac
          mkdir -p $out/bin
          printf '#!/bin/sh\nRELEASE=%s exec %s "$@"\n' ${release} ${machine.bin}/${name} >$out/bin/${name}
          chmod +x $out/bin/${name}
        '';
      components = builtins.mapAttrs component (builtins.readDir ./cmd);
    in
    {
      packages.${machine.system} = components;
      lib.system = script "nixos-system-deep" ''
        mkdir -p $out/bin $out/sw/bin
        for package in ${toString (builtins.attrValues components)}; do ln -s $package/bin/* $out/sw/bin; done
        install ${./nixos-rebuild.sh} $out/sw/bin/nixos-rebuild
        sed 's|@PATH@|${machine.PATH}|; s|@root@|${machine.root}|' ${./switch-to-configuration.sh} >$out/bin/switch-to-configuration
        chmod +x $out/bin/switch-to-configuration
        cp ${nixpkgs}/version $out/nixos-version
        cp ${./activate} $out/activate
      '';
    };
}
