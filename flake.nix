{
  description = "Mothership: the control plane of a self-hosted site";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-26.05";

  outputs =
    { self, nixpkgs }:
    let
      inherit (nixpkgs) lib;
      perSystem =
        f: lib.genAttrs [ "x86_64-linux" "aarch64-linux" ] (system: f nixpkgs.legacyPackages.${system});
      own = outputs: pkgs: outputs.${pkgs.stdenv.hostPlatform.system};
    in
    {
      packages = perSystem (
        pkgs:
        let
          mothership = pkgs.callPackage ./pkgs { };
        in
        mothership.components // { default = mothership; }
      );

      apps = perSystem (
        pkgs:
        lib.mapAttrs (_: component: {
          type = "app";
          program = lib.getExe component;
          meta = { inherit (component.meta) description; };
        }) (own self.packages pkgs).default.components
      );

      overlays.default = final: _prev: { mothership = final.callPackage ./pkgs { }; };

      # The host gets the very builds that the update has already made and tried, whatever nixpkgs it has itself.
      nixosModules.default =
        { pkgs, ... }:
        {
          imports = [ ./modules ];
          services.tappaas.package = lib.mkDefault (own self.packages pkgs).default;
        };

      templates.default = {
        path = ./examples/nixos;
        description = "A NixOS host that runs Mothership";
      };

      devShells = perSystem (pkgs: {
        default = pkgs.mkShellNoCC {
          packages = with pkgs; [
            git
            gnumake
            go_1_26
            golangci-lint
            jq
            shellcheck
            statix
            typescript
          ];
        };
      });

      checks = perSystem (
        pkgs:
        let
          mothership = (own self.packages pkgs).default;
          example = pkgs.nixos [
            self.nixosModules.default
            ./examples/nixos/configuration.nix
            { boot.isContainer = true; } # in place of a machine's hardware
          ];
        in
        import ./tests/vm {
          inherit pkgs mothership;
          module = self.nixosModules.default;
        }
        // {
          inherit (mothership.tests) unit;
          package = mothership;
          example-host = example.config.system.build.toplevel;
        }
      );
    };
}
