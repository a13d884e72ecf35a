#!/bin/sh
# The one stand-in of the deep slice: VERB --flake DIR#NAME [NIX FLAGS]. The build and the profile are real.
set -eu
verb=$1
target="${3%#*}#nixosConfigurations.${3#*#}.config.system.build.toplevel"
shift 3
[ "$verb" != build ] || exec nix build "$target" "$@"
system=$(nix build --no-link --print-out-paths "$target" "$@")
nix-env --profile "${TAPPAAS_SYSTEM_ROOT:-}/nix/var/nix/profiles/system" --set "$system"
exec systemd-run --collect --no-ask-password --pipe --quiet --service-type=exec --unit=nixos-rebuild-switch-to-configuration \
  "$system/bin/switch-to-configuration" "$verb"
