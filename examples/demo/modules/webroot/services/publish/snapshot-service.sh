#!/usr/bin/env bash
# shellcheck source=examples/demo/modules/lib/demo-lib.sh
source demo-lib.sh

case $2 in
  create) mkdir -p "$snapshots/$3" && cp -R "$served/." "$snapshots/$3" ;;
  restore) rm -rf "$served" && cp -R "$snapshots/$3" "$served" ;;
  delete) rm -rf "${snapshots:?}/$3" ;;
  prune) printf '%s\n' "$snapshots"/* | sort -r | tail -n "+$(($3 + 1))" | while read -r old; do rm -rf "$old"; done ;;
esac
