#!/bin/sh
# Notes who swept, and whether the sandbox holds.
[ ! -w /var/lib/deep-writable ] || exit 1
echo "release ${RELEASE:-none} as $(id -un)" >"$HOME/swept"
