# services.tappaas. The units, the folders and the polkit rule are the files that other systemd hosts install too.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  cfg = config.services.tappaas;
  firewall = config.networking.firewall.backend;

  relocated =
    file:
    builtins.replaceStrings [ "/home/tappaas/config" "/home/tappaas" ] [ cfg.configDir cfg.home ] (
      builtins.readFile file
    );
  unit = name: pkgs.writeTextDir "lib/systemd/system/${name}" (relocated ./units/${name});

  # The program that will read the settings reads them during the build.
  settingsFile = pkgs.runCommand "mothership.toml" { } ''
    cp ${(pkgs.formats.toml { }).generate "mothership-unchecked.toml" cfg.settings} $out
    TAPPAAS_SETTINGS=$out ${cfg.package}/bin/update-tappaas component test --runtime-only --config-dir $TMPDIR/none
  '';
  hasPassword = value: builtins.isString value && builtins.match "[a-z]+://[^/@:]*:[^/@]*@.*" value != null;

  # NixOS gives each service a PATH of its own, which would replace the one in the unit file.
  service = {
    path = [
      "/run/wrappers"
      "/run/current-system/sw"
    ];
    environment = config.networking.proxy.envVars;
  };
  # The unit files name no store path, so a switch must be told when to restart them.
  daemon = service // {
    wantedBy = [ "multi-user.target" ];
    restartTriggers = [
      cfg.package
      settingsFile
    ];
    stopIfChanged = false;
  };
  services = {
    update-tappaas = service // {
      restartIfChanged = false;
      serviceConfig.ReadWritePaths = cfg.writablePaths;
    };
    update-tappaas-failure = service;
    mothership-backup = service // {
      restartIfChanged = false;
    };
    update-tappaas-schedule.wantedBy = [ "multi-user.target" ];
  }
  // lib.optionalAttrs cfg.watcher.enable { podman-controller-watch = daemon; }
  // lib.optionalAttrs cfg.portal.enable { addon-portal = daemon; }
  // lib.optionalAttrs (cfg.portal.enable && cfg.portal.actions) { portal-executor = daemon; };
in
{
  imports = [ ./options.nix ];

  config = lib.mkIf cfg.enable {
    assertions = [
      {
        assertion = lib.hasPrefix "${cfg.home}/" cfg.configDir;
        message = "services.tappaas.configDir must be in ${cfg.home}, since checkouts are made beside it: set services.tappaas.home too.";
      }
      {
        assertion = lib.collect builtins.isPath cfg.settings == [ ];
        message = "services.tappaas.settings holds a Nix path, whose file would be copied to the store for all to read: put it in quotes.";
      }
      {
        assertion = lib.collect hasPassword cfg.settings == [ ];
        message = "services.tappaas.settings holds a URL with a password, which all could read in the store: name a file that holds it.";
      }
    ];

    services.tappaas.settings.bin_dir = lib.mkDefault "${cfg.home}/bin";

    users = {
      groups = {
        tappaas = { };
        tappaas-portal = { };
      };
      users = {
        tappaas = {
          isNormalUser = true;
          inherit (cfg) home;
          group = "tappaas";
          extraGroups = [
            "systemd-journal"
            "tappaas-portal"
          ]
          ++ lib.optional cfg.podman.enable "podman";
        };
        tappaas-portal = {
          isSystemUser = true;
          group = "tappaas-portal";
        };
      };
    };

    environment = {
      etc."tappaas/mothership.toml".source = settingsFile;
      sessionVariables.TAPPAAS_CONFIG = cfg.configDir;
      systemPackages = [
        cfg.package
        pkgs.git
        pkgs.jq
        pkgs.restic
      ];
    };

    systemd = {
      inherit services;
      packages = map unit (map (name: "${name}.service") (lib.attrNames services) ++ [ "update-tappaas-schedule.path" ]);
      paths.update-tappaas-schedule.wantedBy = [ "multi-user.target" ];
      tmpfiles.rules = lib.filter (lib.hasPrefix "d ") (lib.splitString "\n" (relocated ./tmpfiles.conf));
    };

    security.polkit = {
      enable = true;
      extraConfig = builtins.readFile ./polkit.rules;
    };

    networking.firewall.allowedTCPPorts = lib.mkIf cfg.proxy.openFirewall [
      (cfg.settings.proxy.http_port or 80)
      (cfg.settings.proxy.https_port or 443)
    ];

    virtualisation.podman.enable = lib.mkIf cfg.podman.enable true;
    # Containers find each other by asking the host, on the bridge of their network.
    # NixOS refuses such a rule under firewalld, where Podman puts its networks in the trusted zone.
    networking.firewall.interfaces = lib.mkIf (cfg.podman.enable && firewall != "firewalld") {
      ${if firewall == "nftables" then "podman*" else "podman+"}.allowedUDPPorts = [ 53 ];
    };
  };
}
