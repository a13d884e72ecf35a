#!/usr/bin/env bash
# shellcheck source=examples/demo/modules/lib/demo-lib.sh
source demo-lib.sh

mkdir -p "$served"
touch "$served/notes.txt"
