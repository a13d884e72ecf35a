{
  inputs = {
    # Where you keep Mothership. Each update replaces this with the commit that it pulled.
    mothership.url = "git+https://git.example/mothership.git";
    # NixOS then moves with Mothership's lock file, and is tested and rolled back with it.
    nixpkgs.follows = "mothership/nixpkgs";
  };

  outputs =
    { nixpkgs, mothership, ... }:
    {
      nixosConfigurations.mothership = nixpkgs.lib.nixosSystem {
        modules = [
          mothership.nixosModules.default
          ./configuration.nix
          ./hardware-configuration.nix # from nixos-generate-config
          { boot.loader.systemd-boot.enable = true; }
          { boot.loader.systemd-boot.configurationLimit = 10; }
        ];
      };
    };
}
