#!/usr/bin/env bash
# shellcheck source=examples/demo/modules/lib/demo-lib.sh
source demo-lib.sh

[[ -w $served/notes.txt ]] || { echo "✗ notes.txt cannot be written"; exit 1; }
