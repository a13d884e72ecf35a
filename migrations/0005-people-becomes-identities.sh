#!/usr/bin/env bash
# 0005-people-becomes-identities — people/ becomes identities/, and stays as a link
set -euo pipefail

cd "$CONFIG_DIR"
refuse() { echo "$CONFIG_DIR: $1" >&2; exit 1; }

if [[ -L people ]]; then
  [[ people -ef identities ]] || refuse "people is a link to something other than identities: move what it holds there, and link people to it"
  exit 0
fi
if [[ ! -e people ]]; then
  # With a backup and no link, an earlier try was cut short after the rename.
  if [[ -d identities && -d $TAPPAAS_MIGRATION_BACKUP_DIR/people && ${1:-} != --check ]]; then ln -s identities people; fi
  exit 0
fi
[[ -d people ]] || refuse "people is not a folder"
if [[ -e identities && -n $(ls -A identities) ]]; then
  refuse "people/ and identities/ both exist: move what you want to keep into identities/, and remove people/"
fi

if [[ ${1:-} == --check ]]; then
  echo "would rename people/ to identities/"
  exit 0
fi
mkdir -p "$TAPPAAS_MIGRATION_BACKUP_DIR"
cp -a people "$TAPPAAS_MIGRATION_BACKUP_DIR/"
mv -T people identities
ln -s identities people
echo "renamed people/ to identities/"
