#!/usr/bin/env bash
# Shared by the demo's scripts. A refresh links it into bin_dir, which is first on their PATH.
set -euo pipefail

# What the demo's modules "run" is a folder each, beside the config root.
# shellcheck disable=SC2034
served=$CONFIG_DIR/../served/$1
# shellcheck disable=SC2034
snapshots=$CONFIG_DIR/../snapshots/$1
config=$CONFIG_DIR/$1.json

field() { jq -r ".$1" "$config"; }
