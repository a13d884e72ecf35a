#!/usr/bin/env bash
# shellcheck source=examples/demo/modules/lib/demo-lib.sh
source demo-lib.sh

if ! grep -q '<h1>[^@<]*</h1>' "$served/index.html"; then
  echo "✗ the front page does not show the site's title"
  exit 2
fi
