#!/bin/sh
set -eu
system=$(dirname "$(dirname "$(readlink -f "$0")")")
[ "$1" = switch ] || exit 0
if grep -q inhibit "$system/activate"; then
  echo "Pre-switch check 'switchInhibitors' failed" >&2
  exit 1
fi
ln -sfn "$system" "${TAPPAAS_SYSTEM_ROOT:-}/run/current-system"
exec sh -e "$system/activate"
