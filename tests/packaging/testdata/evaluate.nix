# Evaluates the flake and the module with the real module system, and with stand-ins for nixpkgs's builders and NixOS's options.
{ libPath, project }:
let
  lib = import libPath;
  root = /. + project;

  package = name: attrs: attrs // attrs.passthru or { } // { type = "derivation"; inherit name; outPath = "/nix/store/${name}"; };
  pkgs = {
    inherit lib;
    stdenv.hostPlatform.system = "x86_64-linux";
    callPackage = lib.callPackageWith pkgs;
    buildGo126Module = attrs: package attrs.pname attrs;
    runCommand = name: attrs: script: package name (attrs // { inherit script; });
    writeTextDir = path: text: package (baseNameOf path) { inherit text; };
    formats.toml = _: {
      type = with lib.types; let value = oneOf [ bool int str path (attrsOf value) (listOf value) ]; in value;
      generate = name: _: package name { };
    };
    testers.runNixOSTest = lib.id;
    pkgsStatic = lib.genAttrs [ "busybox" "caddy" ] (name: package name { });
  }
  // lib.genAttrs [ "git" "gitMinimal" "jq" "restic" ] (name: package name { });

  flake = (import (root + "/flake.nix")).outputs {
    self = flake;
    nixpkgs = { inherit lib; legacyPackages.x86_64-linux = pkgs; };
  };

  anything = lib.mkOption { type = lib.types.anything; default = { }; };
  nixos = {
    options = lib.genAttrs [ "users" "environment" "systemd" "security" "nix" "virtualisation" "time" "system" ] (_: anything) // {
      assertions = lib.mkOption { type = lib.types.listOf lib.types.attrs; default = [ ]; };
      services.openssh = anything;
      networking = {
        hostName = anything;
        firewall = {
          interfaces = anything;
          allowedTCPPorts = lib.mkOption { default = [ ]; };
          backend = lib.mkOption { default = "iptables"; };
        };
        proxy.envVars = anything;
      };
    };
    config._module.args = { inherit pkgs; };
  };
  evaluate = module: lib.evalModules { modules = [ nixos flake.nixosModules.default module ]; };
  enabled = tappaas: (evaluate { services.tappaas = { enable = true; } // tappaas; }).config;
  refusals = tappaas: map (a: a.message) (lib.filter (a: !a.assertion) (enabled tappaas).assertions);
  units = config: lib.listToAttrs (map (unit: lib.nameValuePair unit.name unit.text) config.systemd.packages);

  example = (evaluate (root + "/examples/nixos/configuration.nix")).config;
  moved = enabled { home = "/var/lib/site"; portal.enable = false; };
  mothership = flake.packages.x86_64-linux.default;
in
builtins.deepSeq [ (builtins.toJSON (removeAttrs example [ "_module" ])) mothership.script ] {
  packages = lib.attrNames flake.packages.x86_64-linux;
  apps = lib.attrNames flake.apps.x86_64-linux;
  checks = lib.attrNames flake.checks.x86_64-linux;
  script = flake.checks.x86_64-linux.vm-update.testScript;
  source = "${mothership.components.site-manager.src}";
  vendorSource = "${(mothership.components.site-manager.overrideModAttrs { }).src}";
  installSource = lib.head (builtins.match ".*--no-preserve=mode ([^ ]*) .*" mothership.script);
  deepSource = "${mothership.tests.deep.src}";
  undocumented = map (o: o.name) (
    lib.filter (o: lib.hasPrefix "services.tappaas" o.name && o.visible && !o.internal && o.description == null) (lib.optionAttrSetToDocList (evaluate { }).options)
  );
  inherit (example.services.tappaas) settings;
  units = units example;
  movedUnits = units moved;
  movedFolders = moved.systemd.tmpfiles.rules;
  openPorts = map (
    openFirewall:
    (evaluate { services.tappaas = { enable = true; proxy = { inherit openFirewall; }; settings.proxy.https_port = 8443; }; }).config.networking.firewall.allowedTCPPorts
  ) [ false true ];
  firewalls = map (
    backend: lib.attrNames (evaluate { services.tappaas.enable = true; networking.firewall = { inherit backend; }; }).config.networking.firewall.interfaces
  ) [ "iptables" "nftables" "firewalld" ];
  disabled = (evaluate { }).config.systemd;
  refusals = map refusals [
    { settings.update.signing_keys = [ (root + "/go.tags") "ssh-ed25519 AAAA" ]; }
    { configDir = "/etc/site"; }
    { settings.notify.smtp_password_file = root + "/go.tags"; }
    { settings.notify.smtp = "smtp://owner:secret@mail.internal"; }
  ];
}
