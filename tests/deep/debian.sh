#!/usr/bin/env bash
# Runs inside the machine of tests/with-systemd: installs the archive as docs/install.md says, then starts the deep slice.
set -euo pipefail
mothership/install.sh
# The home lies outside /home, and every login gets its own Podman socket, as the NixOS module and NixOS arrange it.
sed -i 's|/home/tappaas|/var/lib/tappaas|g' /usr/local/lib/{systemd/system/*.{service,path},{sysusers,tmpfiles}.d/mothership.conf}
export TAPPAAS_CONFIG=/var/lib/tappaas/config
echo "TAPPAAS_CONFIG=$TAPPAAS_CONFIG" >>/etc/environment
systemctl --global --quiet enable podman.socket

systemd-sysusers 2>/dev/null
systemd-tmpfiles --create mothership.conf
usermod --append --groups nix-users tappaas
systemctl daemon-reload
systemctl restart podman.socket
systemctl enable --quiet --now update-tappaas-schedule.{path,service} podman-controller-watch.service

units=(/usr/local/lib/systemd/system/*.{service,path})
if ! complaints=$(systemd-analyze verify --man=no --recursive-errors=no "${units[@]}" 2>&1) || [[ $complaints ]]; then
  echo "systemd-analyze verify: $complaints"
  exit 1
fi

# The flakes of the slice have no nixpkgs, so their builders use this machine's shell.
echo 'sandbox = false' >>/etc/nix/nix.conf
systemctl try-restart nix-daemon
TAPPAAS_THROW_AWAY_MACHINE=1 exec ./deep.test -test.v -test.failfast "$@"
