#!/bin/sh
# Runs as root in a module's guest: deliver.sh FILE UNIT, with an OIDC client's settings on standard input.
# Exits 3 if FILE has changed and UNIT did not restart. The secret is an argument of no program.
set -eu
umask 077
file=$1 unit=$2 client=$(cat) old=
keys='OIDC_(CLIENT_ID|CLIENT_SECRET|ISSUER|DISCOVERY_URI)'
refuse() {
  echo "$1, so nothing was written" >&2
  exit 1
}
lines() { printf '%s\n' "$1" | grep -aE "^[[:space:]]*(export +)?($2)=" || true; }
mark() { printf 'MOTHERSHIP_OIDC_SUM=%s\n' "$(printf '%s\n' "$1" | sha256sum | cut -c1-32)"; }
login() { lines "$1" 'OIDC_CLIENT_(ID|SECRET)' | tr -d "\"'\r" | sed 's/^.*\(OIDC_CLIENT_[A-Z]*=\)/\1/' | sort; }

[ ! -e "$file" ] || old=$(cat "$file")
have=$(lines "$old" "$keys")
[ "$have" != "$client" ] || exit 0

# A client that someone else wrote or edited may be what people sign in with.
if login "$have" | grep -q '^OIDC_CLIENT_SECRET=.' && [ "$(lines "$old" MOTHERSHIP_OIDC_SUM)" != "$(mark "$have")" ]; then
  [ "$(login "$have")" != "$(login "$client")" ] || exit 0
  refuse "it holds a client that Mothership did not write (delete its OIDC_CLIENT_SECRET line to replace that)"
fi
[ ! -L "$file" ] || refuse "it is a link, whose content something else keeps"

# Some apps do not start at all with a provider that they cannot reach.
discovery=${client##*OIDC_DISCOVERY_URI=}
if command -v curl >/dev/null && ! curl -fsS --max-time 20 -o /dev/null "$discovery"; then
  refuse "it cannot reach $discovery"
fi

mkdir -p "$(dirname "$file")"
new=$(mktemp "$file.XXXXXX")
trap 'rm -f "$new"' EXIT
if [ -e "$file" ]; then # its owner and its other lines stay
  cp -p "$file" "$new"
  chmod 600 "$new"
  grep -avE "^[[:space:]]*(export +)?($keys|MOTHERSHIP_OIDC_SUM)=" "$file" >"$new" || [ $? -eq 1 ]
fi
printf '%s\n' "$client" "$(mark "$client")" >>"$new"
sync
mv -f "$new" "$file"
[ "$unit" = none ] || systemctl restart -- "$unit" || exit 3
