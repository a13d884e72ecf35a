#!/usr/bin/env bash
# Builds the addon's image: one static binary, and this machine's root certificates. It needs no registry.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
CGO_ENABLED=0 go build -C "$(dirname "$0")/app" -trimpath -buildvcs=false -o "$root/heartbeat" .
certificates=/etc/ssl/certs/ca-certificates.crt
[[ ! -e $certificates ]] || install -D -m 644 "$certificates" "$root$certificates"
tar -C "$root" -c . | podman import --quiet - "localhost/heartbeat:${1:-1.0}"
