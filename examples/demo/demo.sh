#!/usr/bin/env bash
# Makes a sample site with real git repositories, and runs real updates on it. `make demo` calls this.
# Everything lies in $DEMO_DIR (default: .demo), which is made afresh each time.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
project=$(cd "$here/../.." && pwd)
demo=${DEMO_DIR:-$project/.demo}

say() { printf '\n== %s\n' "$*"; }
run() { printf '$ %s\n' "$*"; "$@"; }
# previews runs a plan, which ends with 2 when it has found changes.
previews() { run "$@" || [[ $? == 2 ]]; }
fails() { if run "$@"; then echo "demo: that should have failed" >&2; exit 1; fi; }

# publish REPOSITORY MESSAGE commits and pushes, as a module's maintainer would.
publish() {
  local git=(env GIT_CONFIG_GLOBAL=/dev/null git -C "$demo/upstream/$1" -c user.name=Demo -c user.email=demo@example.org)
  if [[ ! -d $demo/remotes/$1.git ]]; then
    "${git[@]}" init -q -b main
    "${git[@]}" init -q -b main --bare "$demo/remotes/$1.git"
    "${git[@]}" remote add origin "$demo/remotes/$1.git"
  fi
  # Podman's names are the whole machine's, so those of this demo get a number.
  [[ $1 != modules ]] || sed -i "s/@SITE@/$$/" "$demo/upstream/modules/worker/worker.json"
  "${git[@]}" add -A
  "${git[@]}" commit -q -m "$2"
  "${git[@]}" push -q -u origin main
  echo "pushed to $1: $2"
}
release() { cp -R "$here/releases/$1/." "$demo/upstream/modules"; publish modules "$2"; }
page() { run cat served/website/index.html; }

if [[ -e $demo && ! -e $demo/.mothership-demo && -n $(ls -A "$demo") ]]; then
  echo "demo: $demo holds other files: name an empty folder in DEMO_DIR" >&2
  exit 1
fi
if [[ -e $demo/config/.state/topologies/worker.json ]]; then
  TAPPAAS_SETTINGS=$demo/mothership.toml "$project/bin/container-manager" --config-dir "$demo/config" remove worker --force >/dev/null || true
fi
rm -rf "$demo"
mkdir -p "$demo"/{config,remotes,upstream/mothership}
cd "$demo"
demo=$PWD
touch .mothership-demo

cat >./env <<ENV
export TAPPAAS_CONFIG="$demo/config" TAPPAAS_SETTINGS="$demo/mothership.toml"
export PATH="$demo/bin:$project/bin:\$PATH:$project/.tools"
ENV
cat >mothership.toml <<TOML
bin_dir = "$demo/bin"
run_dir = "$demo/run"
[update]
builder = "go"
[podman]
settle = "3s"
[notify]
sendmail = ["sh", "-c", 'cat >>"\$0"', "$demo/mailbox"]
TOML
cat >config/site.json <<JSON
{
  "name": "demo",
  "displayName": "Demo office",
  "owner": "demo",
  "defaultEnvironment": "demo",
  "email": "owner@example.org",
  "location": {"country": "NL", "timezone": "Europe/Amsterdam"},
  "updateSchedule": {"frequency": "daily", "hour": 2},
  "repositories": []
}
JSON
# shellcheck source=/dev/null
source ./env

say "A site that follows two repositories: Mothership itself, and its modules"
cp -R "$project"/{go.mod,go.sum,go.tags,cmd,internal,migrations} upstream/mothership
cp -RP "$here/modules" upstream/modules
publish mothership "Mothership, as in this folder"
publish modules "First release"
run mothership site repository add "file://$demo/remotes/mothership.git"
run mothership site repository add "file://$demo/remotes/modules.git"
run update-tappaas migrate --baseline
run update-tappaas refresh
hash -r
for module in webroot website notes; do run mothership add "$module"; done
socket=$(podman-controller socket)
if [[ $socket == unix://* ]] && CGO_ENABLED=0 go build -C "$project" -trimpath -buildvcs=false -o "$demo/app" ./examples/demo/app &&
  ./app import "${socket#unix://}" localhost/mothership-demo:1 2>/dev/null; then
  run mothership add worker
  containers=$'\n  mothership rollback worker\n  container-manager status\n  podman-controller watch                    # then kill the container\n  container-manager remove worker --force    # when you are done'
else
  echo "No Podman answers at $socket, so the module with a container and data is left out."
fi
echo "The owner gives the front page a title of their own."
jq '.title = "Demo office"' config/website.json >website.json && mv website.json config/

say "Night 1: a good release, with a migration"
cp -R "$here/control-plane/." upstream/mothership
publish mothership "State how many snapshots are kept"
release good "website 1.1: show the opening hours"
previews mothership plan
run mothership update
page

say "Night 2: a bad release is rolled back, and the owner is told"
release bad "website 2.0: longer opening hours"
fails mothership update
page
run cat mailbox
if [[ -n ${containers:-} ]]; then
  echo "That release of the worker deleted its orders before it failed. They are back:"
  run container-manager logs worker | tee orders.log
  grep -q 'orders found: .*order-taken-by-1.0.*order-taken-by-1.1' orders.log
  run mothership history worker
fi

say "Night 3: the fix"
release fix "website 2.1: mend the title"
run mothership update
page
run grep ^Subject: mailbox
run update-tappaas history

cat <<TEXT

The site is in $demo. To try more:

  source "$demo/env"
  mothership status
  mothership plan
  tappaas-cicd test
  mothership site repository hold modules --reason "just looking"${containers:-}

To publish a release of your own, edit, commit and push in $demo/upstream/modules,
then run 'mothership update'.
TEXT
