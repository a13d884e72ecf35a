#!/bin/sh
# The guestbook's web server: busybox's nc runs this script again for each connection.
set -eu

if [ "${1:-}" = answer ]; then
  read -r _ path _
  while read -r header && [ ${#header} -gt 1 ]; do :; done
  [ "$path" != / ] || psql -qc 'INSERT INTO visits DEFAULT VALUES'
  visitors=$(psql -Atc 'SELECT count(*) FROM visits')
  printf 'HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nVisitors so far: %s\n' "$visitors"
  exit
fi

# This fails unless the database is ready, which it is: the app is not started before.
psql -qc 'CREATE TABLE IF NOT EXISTS visits (at timestamptz DEFAULT now())'
echo "serving on port 8080"
trap exit INT TERM
while true; do
  nc -l -p 8080 -e sh "$0" answer &
  wait $! || true
done
