#!/usr/bin/env bash
# Writes the root file system of a PostgreSQL image to standard output, and its major version to standard error.
# It is made of Debian's packages on this machine, since the tests reach no registry.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
homes=(/usr/lib/postgresql/*)
home=${homes[-1]} major=${homes[-1]##*/}

files=("$home"/bin/{postgres,initdb,pg_isready,psql} "$home"/lib/{plpgsql,dict_snowball}.so)
mapfile -t libraries < <(ldd "${files[@]}" | grep -o '/[^ ]* (' | tr -d ' (' | sort -u)
cp -LR --parents "${files[@]}" "${libraries[@]}" /usr/share/zoneinfo/UTC "$root"
cp -RP --parents "/usr/share/postgresql/$major" "$root"
mkdir -p "$root"/{bin,etc,tmp,var/run/postgresql,var/lib/postgresql/data}
cp /bin/busybox "$root/bin"
chroot "$root" /bin/busybox --install -s /bin
ln -s "${files[@]:0:4}" "$root/bin"
echo 'postgres:x:70:70::/var/lib/postgresql:/bin/sh' >"$root/etc/passwd"
echo 'postgres:x:70:' >"$root/etc/group"
cat >"$root/bin/entry" <<'SCRIPT'
#!/bin/sh -e
[ -z "$IDLE" ] || { trap exit INT; sleep 86400 & wait; }
if [ "$1" = postgres ] && [ ! -e "$PGDATA/PG_VERSION" ]; then
  echo "$POSTGRES_PASSWORD" >/tmp/password
  initdb --no-sync -U "$POSTGRES_USER" --pwfile /tmp/password
  echo "CREATE DATABASE \"$POSTGRES_DB\"" | postgres --single postgres
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
  echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
fi
exec "$@"
SCRIPT
chmod 755 "$root" "$root/bin/entry"
chmod 1777 "$root/tmp"
chown 70:70 "$root"/var/run/postgresql "$root"/var/lib/postgresql/data
tar -C "$root" -c .
echo "$major" >&2
