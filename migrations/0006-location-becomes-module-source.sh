#!/usr/bin/env bash
# 0006-location-becomes-module-source — a module's location becomes moduleSource
set -euo pipefail
shopt -s nullglob

cd "$CONFIG_DIR"
changes=()
for file in ./*.json; do
  case ${file#./} in site.json | configuration.json | zones*.json | remote-*.json | external-*.json | push-*.json) continue ;; esac
  [[ -f $file && -r $file && $(<"$file") == *'"location"'* ]] || continue
  # A file that is not JSON is the sweep's to report, and must not keep the other modules from their updates.
  verdict=$(jq -r 'if type != "object" or (.location | type) != "string" then "leave"
    elif (.moduleSource // .location) == .location then "rename" else "conflict" end' "$file" 2>/dev/null) || continue
  case $verdict in
    rename) changes+=("${file#./}") ;;
    conflict) echo "$CONFIG_DIR/${file#./}: location and moduleSource differ: remove the one that is wrong" >&2; exit 1 ;;
  esac
done

for name in "${changes[@]}"; do
  if [[ ${1:-} == --check ]]; then
    echo "would rename location in $name"
    continue
  fi
  mkdir -p "$TAPPAAS_MIGRATION_BACKUP_DIR"
  file=$(realpath -- "$name")
  cp -p "$file" "$TAPPAAS_MIGRATION_BACKUP_DIR/$name"
  cp -p "$file" "$file.migrating"
  jq 'del(.moduleSource) | with_entries(if .key == "location" then .key = "moduleSource" else . end)' "$file" >"$file.migrating"
  mv "$file.migrating" "$file"
  echo "renamed location in $name"
done
