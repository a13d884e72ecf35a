package world

import (
	"regexp"
	"strings"

	"mothership/internal/component/observe"
)

// A scene is what an example takes for granted, where the furnished world is otherwise.
type scene struct {
	// example is a pattern for the start of a script. The first scene that matches is set.
	example string
	// blank starts from a machine without a site.
	blank   bool
	prepare string
}

const (
	readmeSite = "site-manager add --name office --email me@example.org"
	changeShop = `sed -i 's/{name: shop-db,/& env: {NEW: 1},/' shop.yaml; `
	failShop   = `sed -i 's/{name: shop-db,/& env: {DIE_AFTER: 0.01},/' shop.yaml; sh -c '! container-manager apply shop.yaml'`
	tidyJob    = `echo '  tidy: {type: "container:job", spec: {name: tidy, image: "` + image + `", schedule: "30 4 * * *", env: {DIE_AFTER: 0, EXIT_STATUS: 0}}}'`
	// routerOSCore is the switch "core" of the reference, where the world's is UniFi's.
	routerOSCore = `switch-controller remove-switch core; switch-controller remove-switch edge
		switch-controller add-switch core --vendor mikrotik --ip 10.0.0.20; switch-controller add-port core ether5 --type uplink`
)

var scenes = []scene{
	{example: `site-manager add`, blank: true},
	{example: `network-manager init|identity-manager bootstrap`, blank: true, prepare: readmeSite},
	{example: `site-manager repository add .*mothership`, prepare: "site-manager repository delete mothership; rm -rf mothership"},
	{example: `site-manager repository add .*apps`, prepare: `sh -c 'cp -R "$$PROJECT/examples/store/." remotes/apps.git; cd remotes/apps.git
		git init -q; git add .; git commit -qm apps --allow-empty'`},
	{example: `site-manager repository add`, blank: true, prepare: readmeSite},
	{example: `site-manager repository delete`, blank: true, prepare: readmeSite + " --upstream-git https://git.example/modules.git"},
	{example: `site-manager repository release (\w+)`, prepare: "site-manager repository hold $1 --reason sample"},
	{example: `site-manager node add (\w+)`, prepare: "site-manager node delete $1 --force"},

	// What an example adds is not there yet.
	{example: `module-manager add (website|shop)\b`, prepare: "module-manager delete $1 --remove"},
	{example: `((?:environment|network)-manager|identity-manager \w+) add (\w+)`, prepare: "$1 delete $2"},
	{example: `addon-manager add http://(\w+)`, prepare: "addon-manager remove $1"},
	{example: `switch-controller add-(switch|controller) (\w+)`, prepare: "switch-controller remove-$1 $2"},
	{example: `ap-controller add (\w+)`, prepare: "ap-controller remove $1"},
	{example: `ap-controller ssid (\w+) add (\w+)`, prepare: "ap-controller ssid $1 remove $2"},
	{example: `module-manager add \./compose\.yaml`, prepare: `echo '{name: wiki, services: {web: {image: "` + image + `", restart: always}}}' >compose.yaml`},
	{example: `container-manager new`, prepare: "rm shop.yaml"},

	{example: `switch-controller \w+-port core ether`, prepare: routerOSCore},
	{example: `[a-z-]+ secret `, prepare: "echo sample-key >api-key.txt; module-manager secret set shop api-key --file api-key.txt; echo other-key >api-key.txt"},
	{example: `module-manager unpin (\w+)`, prepare: "module-manager pin $1"},
	{example: `(module-manager|container-manager|podman-controller|mothership) start (\w+)`, prepare: "$1 stop $2"},
	{example: `module-manager (run|jobs) `, prepare: tidyJob + " >>modules/shop/topology.yaml; module-manager update shop"},
	{example: `(container-manager|podman-controller) (run|jobs) `, prepare: tidyJob + " >>shop.yaml; container-manager apply shop.yaml --settle 0s"},
	{example: `[a-z-]+ purge`, prepare: "container-manager remove shop"},
	{example: `module-manager (history \w+.*\n.*)?rollback (\w+)`, prepare: "module-manager modify $2 --set description=changed"},
	{example: `[a-z-]+ rollback`, prepare: changeShop + "container-manager apply shop.yaml --settle 0s"},
	{example: `[a-z-]+ logs shop --failed`, prepare: failShop},
	{example: `[a-z-]+ discard`, prepare: changeShop + `container-manager apply shop.yaml --settle 0s; container-manager rollback shop --yes
		sh -c 'id=$$(container-manager history shop --json | jq -r ".[0].data.id")
		sed -i "s/$$id/20270102-020000/g" config/.state/generations/topologies/shop.json
		for store in podman-volumes/mothership-snapshots-shop-*; do mv "$$store/_data/$$id" "$$store/_data/20270102-020000"; done'`},
	{example: `health-manager ack (\w+)`, prepare: "mkdir -p config/.state/modules; echo { >config/.state/modules/$1.json"},
	{example: `[a-z-]+ resume`, prepare: "container-manager pause shop"},
	{example: `identity-manager .* zaentrum-admin`, prepare: "identity-manager portal https://portal.example.org"},

	{example: `podman-controller (plan|apply)`, prepare: "spy podman-controller container-manager plan shop.yaml"},
	{example: `proxy-controller (plan|apply)`, prepare: `echo '{"version": 1, "graph": {"name": "shop", "nodes": []}}' >request.json`},
	{example: `identity-controller (plan|apply)`, prepare: "spy identity-controller identity-manager reconcile"},
	{example: `(\w+-controller) (plan|apply)`, prepare: "spy $1 network-manager reconcile"},
}

func sceneOf(script string) scene {
	script = inComponents(script)
	for _, s := range scenes {
		pattern := regexp.MustCompile(`^(?:` + s.example + `)`)
		if match := pattern.FindStringSubmatchIndex(script); match != nil {
			s.prepare = string(pattern.ExpandString(nil, s.prepare, script, match))
			return s
		}
	}
	return scene{}
}

// StartsBlank reports whether a script is played on a machine without a site, where the world's size plays no part.
func StartsBlank(script string) bool { return sceneOf(script).blank }

// Prepare puts the world back, and then sets the scene for a script.
func (w *World) Prepare(script string) error {
	chosen := sceneOf(script)
	if chosen.blank {
		w.restore(w.blank)
	} else {
		w.restore(w.furnished)
		w.startWatcher()
	}
	_, err := w.Play(chosen.prepare, nil)
	return err
}

// services run until they are stopped, which they are once they have printed this.
var services = map[string]string{"podman-controller watch": "watching", "addon-portal serve": "serving", "portal-executor serve": "serving"}

var preview = regexp.MustCompile(` (plan|drift|reconcile|merge --diff)\b`)

// statuses lists those with which a command may end.
func (w *World) statuses(call Call) []int {
	line := inComponents(call.String())
	switch {
	case preview.MatchString(line) && !strings.Contains(line, "--apply"):
		return []int{0, 2}
	case line == "network-manager reconcile --apply" && strings.Contains(call.Output, "\nmanual "):
		return []int{2} // a new zone takes a few clicks
	case strings.HasSuffix(line, " images") && strings.Contains(call.Output, " is blocked in "):
		return []int{1} // the site's database comes from a registry that no test may ask
	case strings.HasPrefix(line, "health-manager validate"):
		// One gate looks at this machine's own disk.
		if used, size, _ := observe.Disk(w.Dir); used*100 >= size*79 {
			return []int{0, 1}
		}
	}
	return []int{0}
}
