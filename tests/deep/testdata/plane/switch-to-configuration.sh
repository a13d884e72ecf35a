#!/bin/sh
set -eu
export PATH=@PATH@
system=$(dirname "$(dirname "$(readlink -f "$0")")")
# A boot loader's install opens the disk.
head -c 512 /dev/vda >/dev/null || { echo "Failed to install bootloader" >&2; exit 1; }
[ "$1" = switch ] || exit 0
if grep -q inhibit "$system/activate"; then
  echo "Pre-switch check 'switchInhibitors' failed" >&2
  exit 1
fi
ln -sfn "$system" "@root@/run/current-system"
exec sh -e "$system/activate"
