#!/bin/sh
# Runs as root in a module's guest: deliver.sh FILE UNIT, with an OIDC client's settings on standard input.
# Exits 3 if FILE has changed and UNIT did not restart.
set -eu
umask 077
file=$1 unit=$2 client=$(cat)
ours='^OIDC_(CLIENT_ID|CLIENT_SECRET|ISSUER|DISCOVERY_URI)='
if [ -e "$file" ] && [ "$(grep -E "$ours" "$file")" = "$client" ]; then
  exit 0
fi

# Some apps do not start at all with a provider that they cannot reach.
discovery=${client##*OIDC_DISCOVERY_URI=}
if command -v curl >/dev/null && ! curl -fsS --max-time 20 -o /dev/null "$discovery"; then
  echo "it cannot reach $discovery, so nothing was written" >&2
  exit 1
fi

mkdir -p "$(dirname "$file")"
new=$(mktemp "$file.XXXXXX")
trap 'rm -f "$new"' EXIT
if [ -e "$file" ]; then # its owner and its other lines stay
  cp -p "$file" "$new"
  chmod 600 "$new"
  grep -avE "$ours" "$file" >"$new" || [ $? -eq 1 ]
fi
printf '%s\n' "$client" >>"$new"
sync
mv -f "$new" "$file"
[ "$unit" = none ] || systemctl restart -- "$unit" || exit 3
