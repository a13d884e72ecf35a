#!/usr/bin/env bash
# Runs inside the machine of tests/with-systemd: installs the archive as docs/install.md says, then starts the deep slice.
set -euo pipefail
# The home lies outside /home, and every login gets its own Podman socket, as the NixOS module and NixOS arrange it.
sed -i 's|/home/tappaas|/var/lib/tappaas|g' mothership/modules/{units/*,host/sysusers.conf,tmpfiles.conf}
export TAPPAAS_CONFIG=/var/lib/tappaas/config
echo "TAPPAAS_CONFIG=$TAPPAAS_CONFIG" >>/etc/environment
echo "export TAPPAAS_CONFIG=$TAPPAAS_CONFIG" >/etc/profile.d/tappaas.sh # sudo does not read that file
systemctl --global --quiet enable podman.socket

install restic /usr/local/bin
sudo mothership/install.sh --start
usermod --append --groups nix-users tappaas
systemctl is-active --quiet addon-portal
systemctl is-active --quiet portal-executor
systemctl stop addon-portal portal-executor # the stories start them when they need them

units=(/usr/local/lib/systemd/system/*.{service,path})
if ! complaints=$(systemd-analyze verify --man=no --recursive-errors=no "${units[@]}" 2>&1) || [[ $complaints ]]; then
  echo "systemd-analyze verify: $complaints"
  exit 1
fi

# The flakes of the slice have no nixpkgs, so their builders use this machine's shell.
echo 'sandbox = false' >>/etc/nix/nix.conf
systemctl try-restart nix-daemon
INSTALL_PAGE=$PWD/mothership/docs/install.md TAPPAAS_THROW_AWAY_MACHINE=1 exec ./deep.test -test.v -test.failfast "$@"
