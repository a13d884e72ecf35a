#!/bin/sh
# Installs the binaries with their units, completions and migrations under $DESTDIR$PREFIX. With --start, it also sets up the users and starts the units.
# It runs in a built checkout or in an unpacked archive, and takes the names of the components, by default all in bin/.
set -eu
PREFIX=${PREFIX:-/usr/local}
to=${DESTDIR:-}$PREFIX
case $to in /*) ;; *) to=$PWD/$to ;; esac
start=
if [ "${1:-}" = --start ]; then
  start=yes
  shift
  if [ "$to" != /usr/local ] || [ "$(id -u)" != 0 ] || [ ! -d /run/systemd/system ]; then
    echo "install.sh: --start needs root, a running systemd, and the default PREFIX" >&2
    exit 64
  fi
fi
cd "$(dirname "$0")"
[ -d bin ] || cd ../..
[ $# -gt 0 ] || for path in bin/*; do set -- "$@" "${path#bin/}"; done

# put FILE copies standard input there.
put() { install -D -m 644 /dev/stdin "$to/$1"; }

for name; do
  install -D "bin/$name" "$to/bin/$name"
  "bin/$name" completion bash | put "share/bash-completion/completions/$name"
  "bin/$name" completion zsh | put "share/zsh/site-functions/_$name"
  "bin/$name" completion fish | put "share/fish/vendor_completions.d/$name.fish"
done
install -D -m 644 -t "$to/share/mothership/migrations" migrations/*.sh
for unit in modules/units/*; do
  sed "s|/usr/local/bin|$PREFIX/bin|" "$unit" | put "lib/systemd/system/${unit##*/}"
done
put lib/systemd/system/podman.socket.d/mothership.conf <modules/host/podman-socket.conf
put lib/sysusers.d/mothership.conf <modules/host/sysusers.conf
put lib/tmpfiles.d/mothership.conf <modules/tmpfiles.conf
put share/polkit-1/rules.d/60-mothership.rules <modules/polkit.rules

[ -n "$start" ] || exit 0
systemd-sysusers
systemd-tmpfiles --create mothership.conf
# Before version 126, polkit does not look in /usr/local.
[ ! -d /etc/polkit-1/rules.d ] || ln -sf "$to/share/polkit-1/rules.d/60-mothership.rules" /etc/polkit-1/rules.d/
systemctl daemon-reload
if systemctl cat podman.socket >/dev/null 2>&1; then
  systemctl restart podman.socket
else
  echo "Podman is not installed, so no container can run yet."
fi
systemctl enable --quiet --now update-tappaas-schedule.path update-tappaas-schedule.service podman-controller-watch.service addon-portal.service portal-executor.service
echo "Mothership runs. Next: sudo -iu tappaas mothership init --name NAME --email ADDRESS"
