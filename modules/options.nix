# The options of services.tappaas. They wire the host; site.json describes the site.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) mkOption types;
  # A string, since Nix would copy a path to the store, and without what a unit file reads as syntax.
  folder = types.strMatching "(/[A-Za-z0-9_.-]+)+";
in
{
  options.services.tappaas = {
    enable = lib.mkEnableOption "Mothership, the control plane of a self-hosted site";

    package = mkOption {
      type = types.package;
      defaultText = lib.literalMD "the default package of Mothership's flake";
      description = "The components. They go on every user's `PATH`, where the units find them too.";
    };

    home = mkOption {
      type = folder;
      default = "/home/tappaas";
      example = "/var/lib/tappaas";
      description = "The home of the user `tappaas`. The update writes nowhere else, but for `writablePaths`.";
    };

    configDir = mkOption {
      type = folder;
      default = "${config.services.tappaas.home}/config";
      defaultText = lib.literalExpression ''"''${config.services.tappaas.home}/config"'';
      example = "/home/tappaas/site";
      description = ''
        The folder in `home` that holds `site.json` and the deployed modules. It is read
        at run time and never copied to the Nix store, so an edit needs no rebuild.
      '';
    };

    writablePaths = mkOption {
      type = types.listOf folder;
      default = [ ];
      example = [ "/srv/www" ];
      description = "Further folders that modules' scripts may write during an update.";
    };

    podman.enable = mkOption {
      type = types.bool;
      default = true;
      example = false;
      description = ''
        Whether to run Podman on this host and give `tappaas` its socket, which is as good as root.
        Turn it off if the site has no containers, or `settings.podman.socket` names another host.
      '';
    };

    watcher.enable = mkOption {
      type = types.bool;
      default = true;
      example = false;
      description = "Whether to run the watcher. Without it, no container is healed, or started after a boot.";
    };

    portal.enable = mkOption {
      type = types.bool;
      default = true;
      example = false;
      description = "Whether to serve the addon portal, at `settings.portal.listen`. No port is opened in the firewall.";
    };

    proxy.openFirewall = mkOption {
      type = types.bool;
      default = false;
      example = true;
      description = "Whether to open the proxy's two TCP ports, 80 and 443 unless `settings.proxy` names others. Until then, no other machine reaches a route.";
    };

    portal.actions = mkOption {
      type = types.bool;
      default = true;
      example = false;
      description = "Whether admins can run actions and read logs in the portal. Without it, the portal shows each action's command.";
    };

    settings = mkOption {
      default = { };
      example = {
        update.flake = "/etc/nixos#mothership";
        notify.smtp = "smtp://owner@mail.internal:587";
        notify.smtp_password_file = "/home/tappaas/.smtp-password";
      };
      description = ''
        The content of `/etc/tappaas/mothership.toml`, whose keys `docs/settings.md` lists. A mistake fails the build.
        Every user can read it, so secrets stay in files, which are named in quotes.
      '';
      type = types.submodule {
        freeformType = (pkgs.formats.toml { }).type;
        options.update = {
          flake = mkOption {
            type = types.str;
            default = "";
            example = "/etc/nixos#mothership";
            description = "What the update rebuilds this host from. While it is empty, the host is not rebuilt.";
          };
          signing_keys = mkOption {
            type = types.listOf (types.either types.path types.str);
            default = [ ];
            example = lib.literalExpression "[ ./maintainers.asc ]";
            description = "Public SSH keys, or files of SSH or OpenPGP keys. With any, only a commit that one has signed is used.";
          };
        };
      };
    };
  };
}
