# The deep slice on NixOS, under the real module: one machine for each test in tests/deep.
{
  pkgs,
  mothership,
  module,
}:
let
  inherit (pkgs) lib;
  # docs_test.go and arrival_test.go follow the steps for other hosts, which enable units by hand. On NixOS their folder is read-only.
  files = lib.subtractLists [ "docs_test.go" "arrival_test.go" ] (lib.filter (lib.hasSuffix "_test.go") (lib.attrNames (builtins.readDir ../deep)));
  stories = lib.concatMap (
    file: lib.flatten (lib.filter lib.isList (builtins.split "\nfunc Test([A-Za-z]+)" (builtins.readFile ../deep/${file})))
  ) files;

  test =
    story:
    pkgs.testers.runNixOSTest {
      name = "mothership-${lib.toLower story}";
      nodes.machine = {
        imports = [ module ];
        services.tappaas = {
          enable = true;
          home = "/var/lib/tappaas";
        };
        # The stories log in with su, which gets no session from logind by default.
        security.pam.services.su.startSession = true;
        virtualisation = {
          memorySize = 2048;
          diskSize = 4096;
          writableStore = true;
        };
        # The flakes of the slice have no nixpkgs, so their builders use this machine's shell.
        nix.settings = {
          experimental-features = [ "nix-command" "flakes" ];
          sandbox = false;
          substituters = lib.mkForce [ ];
          flake-registry = "";
        };
      };
      testScript = ''
        machine.wait_for_unit("multi-user.target")
        # The module starts these by itself. The stories start some by hand, and would not notice.
        for unit in ["podman-controller-watch.service", "addon-portal.service", "portal-executor.service", "update-tappaas-schedule.path"]:
            machine.wait_for_unit(unit)
        machine.succeed("systemctl cat mothership-backup.service", "restic version", "compose-importer --help", "proxy-controller --help")
        machine.succeed(
            "HOME=/root PATH=/run/wrappers/bin:/run/current-system/sw/bin TAPPAAS_CONFIG=/var/lib/tappaas/config"
            " TAPPAAS_THROW_AWAY_MACHINE=1 BUSYBOX=${pkgs.pkgsStatic.busybox}/bin/busybox"
            " CADDY=${pkgs.pkgsStatic.caddy}/bin/caddy"
            " ${mothership.tests.deep}/bin/deep.test -test.v -test.run='^Test${story}$' >&2"
        )
      '';
    };
in
lib.listToAttrs (map (story: lib.nameValuePair "vm-${lib.toLower story}" (test story)) stories)
