#!/usr/bin/env bash
# 0003-update-schedule-object — updateSchedule becomes an object in place of a triple
set -euo pipefail

site=$CONFIG_DIR/site.json
[[ -e $site ]] || exit 0
kind=$(jq -r '.updateSchedule | type' "$site") || { echo "$site: jq cannot read it: save it as valid JSON in UTF-8" >&2; exit 1; }
case $kind in
  null | object) exit 0 ;;
  array) ;;
  *) echo "$site: updateSchedule is neither a list nor an object" >&2; exit 1 ;;
esac

# A short list has always meant daily at 02:00, and a weekday has only ever counted for weekly and monthly.
converted=$(jq '
  def word: (. // "") | tostring | ascii_downcase | gsub("^\\s+|\\s+$"; "");
  def refuse($what): error("updateSchedule: \(tojson) is not \($what)");
  .updateSchedule |= (
    if length < 3 then ["daily", null, 2] elif length > 3 then refuse("a triple") else . end
    | (.[0] | word | if . == "" then "daily" elif test("^(daily|weekly|monthly|none)$") then . else refuse("a frequency") end) as $frequency
    | (.[2] | word | if . == "" then 2 elif test("^([01]?[0-9]|2[0-3])$") then (if length == 2 then ltrimstr("0") else . end) | tonumber else refuse("an hour") end) as $hour
    | {frequency: $frequency}
      + (.[1] | if word == "" or $frequency == "daily" or $frequency == "none" then {}
         elif word | test("^(mon|tue|wed|thu|fri|sat|sun|(mon|tues|wednes|thurs|fri|satur|sun)day)$") then {weekday: .}
         else refuse("a weekday") end)
      + {hour: $hour})' "$site")

if [[ ${1:-} == --check ]]; then
  echo "would rewrite updateSchedule in site.json"
  exit 0
fi
mkdir -p "$TAPPAAS_MIGRATION_BACKUP_DIR"
cp -p "$site" "$TAPPAAS_MIGRATION_BACKUP_DIR/"
site=$(realpath "$site")
cp -p "$site" "$site.migrating"
printf '%s\n' "$converted" >"$site.migrating"
mv "$site.migrating" "$site"
echo "rewrote updateSchedule in site.json"
