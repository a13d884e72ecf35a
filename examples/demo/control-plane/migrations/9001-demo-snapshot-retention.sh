#!/usr/bin/env bash
# 9001-demo-snapshot-retention — the site states how many snapshots it keeps
set -euo pipefail

site=$CONFIG_DIR/site.json
[[ $(jq 'has("snapshotRetention")' "$site") == false ]] || exit 0
if [[ ${1:-} == --check ]]; then
  echo "would set snapshotRetention to 3"
  exit 0
fi
mkdir -p "$TAPPAAS_MIGRATION_BACKUP_DIR"
cp -p "$site" "$TAPPAAS_MIGRATION_BACKUP_DIR/"
jq '.snapshotRetention = 3' "$site" >"$site.migrating"
mv "$site.migrating" "$site"
echo "set snapshotRetention to 3"
