// Package world is a whole sample site, whose names are those of the docs' examples: git repositories, modules, guests,
// environments, zones, people, topologies and addons, with a double of every system on loopback and a running watcher.
//
// It can be put back as it was, so each example meets the same site. Its control plane has no components to build.
package world

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"mothership/internal/component/observe"
	"mothership/tests/authentiksim"
	"mothership/tests/harness"
	"mothership/tests/lansim"
	"mothership/tests/podmansim"
)

//go:embed testdata/site.txtar
var siteFiles []byte

// A World is the site with its doubles. One test uses it at a time.
type World struct {
	*lansim.Site
	authentik *authentiksim.Authentik
	podman    podmansim.Sim
	// host is its own address on loopback, so that its ports are free. ports counts those given to addons.
	host    string
	ports   int
	watcher *exec.Cmd

	// blank is the machine before there is a site, and furnished the whole world. at is the one last restored.
	blank, furnished, at *checkpoint
	podmanChanges        int
	// seenChanges counts the changes in Podman that Writes has reported.
	seenChanges int
}

var worlds atomic.Int32

// New builds a world. Beyond what the docs name it has size zones, environments, topologies, addons and containers
// in the sample files, ten times as many modules and users, and a fifth as many guests.
func New(t testing.TB, size int) *World {
	w := &World{
		Site: lansim.NewSite(t, "26.7.2"), authentik: authentiksim.Start(t),
		host: fmt.Sprintf("127.%d.%d.%d", 251+worlds.Add(1)%4, os.Getpid()>>7&255, 1+os.Getpid()&127),
	}
	t.Cleanup(w.stopWatcher)
	w.equip()
	w.writeFiles(size)
	inventory := map[string]string{}
	for _, name := range []string{"config/switch-configuration-actual.json", "config/switch-configuration-desired.json"} {
		inventory[name] = w.Read(name)
	}
	w.sh("rm config/*.json")
	w.blank = w.keep()

	for name, content := range inventory {
		w.Write(name, content)
	}
	w.sh(`site-manager add --name office --email owner@example.org --domain example.org --primary-node tappaas1 \
			--control-plane "file://$WORK/remotes/mothership.git" --upstream-git "file://$WORK/remotes/modules.git"
		site-manager node add tappaas2
		site-manager node add tappaas3
		tappaas-cicd install
		identity-manager bootstrap --org office --user owner --email owner@example.org
		identity-manager role add editor
		identity-manager org add club --owner owner
		identity-manager group add editors --ownerOrg office --roles user
		identity-manager user add reception --email reception@example.org --groups users
		network-manager init
		network-manager add cameras --archetype iot-cams
		environment-manager add lab --domain lab.example.org --create-zone
		environment-manager add family --zone office
		switch-controller add-controller unifi --vendor unifi --ip ` + w.UniFi.URL + `
		switch-controller add-port core 5 --type device --zone guest
		switch-controller add-switch attic --vendor netgear
		switch-controller add-port attic 1 --type uplink
		ap-controller add shed --vendor other`)
	w.growNetwork(size)
	w.sh("switch-controller confirm attic")
	w.Converge()
	w.sh(`for module in website nextcloud shop; do module-manager add $module; done
		container-manager apply shop.yaml
		container-manager apply example.yaml
		addon-manager add http://shop:8080
		addon-manager add http://example:8080`)
	w.sh("update-tappaas run")
	w.growAddons(size)
	w.growPeople(10 * size)
	w.growModules(10*size, size/5)
	w.Converge()
	w.furnished = w.keep()
	w.at = w.furnished
	return w
}

// equip adds Podman, Authentik and the stand-ins to a site that has the network's devices.
func (w *World) equip() {
	w.podman = podmansim.Start(w.T, w.Path("podman.sock"))
	w.podman.AddImage(image, addonImage, "postgres:16", "docker.io/library/postgres:16", "docker.io/library/postgres:16-alpine", "localhost/heartbeat:1.0")
	settings := strings.Replace(w.Read("mothership.toml"), `no-podman.sock"`, "podman.sock\"\nsettle = \"0s\"", 1)
	w.Write("mothership.toml", fmt.Sprintf("%s%s[portal]\nlisten = \"%s:8600\"\n", settings, w.authentik.Settings("authentik"), w.host))
	w.Write("home/.authentik-credentials.txt", authentiksim.Login)
	w.Write("home/.mikrotik-credentials/core.txt", lansim.RouterOSLogin)
	w.sh("chmod -R go= home")
	w.Env = append(w.Env, "PATH="+w.Path("tools")+":"+harness.Bin()+":"+os.Getenv("PATH"), "DBUS_SYSTEM_BUS_ADDRESS=unix:path="+w.Path("no-bus"))
}

func (w *World) writeFiles(size int) {
	for _, file := range txtar.Parse(siteFiles).Files {
		w.Write(file.Name, string(file.Data))
	}
	w.Write("remotes/modules.git/shop/topology.yaml", w.addonTopology("storefront"))
	w.Write("example.yaml", w.addonTopology("example"))
	w.Write("shop.yaml", w.addonTopology("shop")+shopNodes+repeat(size, "  worker%d: {type: 'container:app', dependsOn: [db], spec: {name: shop-worker%[1]d, image: '"+image+"'}}\n"))
	w.Write("compose.yaml", strings.Replace(w.Read("compose.yaml"), "services:\n", "services:\n"+repeat(size, "  worker%d: {image: busybox, depends_on: [db]}\n"), 1))
	w.releaseModules(10*size, size/5)
	// The examples publish on this world's address, and the addon does what its README asks for under rootless Podman.
	w.sh(`mkdir examples && cp -R "$PROJECT"/examples/{guestbook,heartbeat} examples
		cp -R remotes/modules.git/website examples/heartbeat/app/manifest.json . && cp -R "$PROJECT/migrations" remotes/mothership.git
		sed -i 's/127.0.0.1:/` + w.host + `:/' examples/guestbook/*.yaml
		sed -i "s|/home/tappaas|$WORK|" examples/heartbeat/heartbeat.json`)
	const heartbeat = "examples/heartbeat/topology.yaml"
	w.Write(heartbeat, strings.Replace(w.Read(heartbeat), "      env:\n",
		fmt.Sprintf("      ports: {8080: '%s:8081'}\n      env:\n        TAG: %q\n", w.host, w.Read("manifest.json")), 1))
	for _, remote := range []string{"mothership.git", "modules.git", "team/modules.git"} {
		w.Publish("remotes/" + remote)
		w.Run("git", "-C", "remotes/"+remote, "branch", "stable")
	}
}

// sh runs commands of the world's own, which must succeed.
func (w *World) sh(script string) {
	w.T.Helper()
	w.Run("bash", "-ec", script)
}

func (w *World) startWatcher() {
	if w.watcher != nil {
		return
	}
	w.watcher = w.Command("podman-controller", "watch")
	harness.Must(w.T, w.watcher.Start())
	harness.Eventually(w.T, "the watcher serves", func() bool {
		_, err := observe.Watched(w.T.Context(), w.Path("run"))
		return err == nil
	})
	// Its first pass would count as the next command's work.
	for before := -1; before != w.requests(); time.Sleep(20 * time.Millisecond) {
		before = w.requests()
	}
}

func (w *World) stopWatcher() {
	if w.watcher != nil {
		_ = w.watcher.Process.Kill()
		_ = w.watcher.Wait()
		w.watcher = nil
	}
}

func (w *World) devices() []*harness.Device { return append(w.Devices(), w.authentik.Device) }

// Delay makes every device take that long to answer.
func (w *World) Delay(delay time.Duration) {
	for _, d := range w.devices() {
		d.Delay(delay)
	}
}

// Writes lists the requests that may have changed a device or Podman since the last call.
func (w *World) Writes() (writes []string) {
	for _, d := range w.devices() {
		writes = append(writes, slices.DeleteFunc(d.Requests(), func(request string) bool {
			return strings.HasPrefix(request, "GET") || strings.HasSuffix(request, "login")
		})...)
	}
	if _, changes := w.podman.Counts(); changes != w.seenChanges {
		writes = append(writes, fmt.Sprint(changes-w.seenChanges, " changes in Podman"))
		w.seenChanges = changes
	}
	return writes
}

// KillContainer ends a container's process, as a crash would.
func (w *World) KillContainer(name string) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", w.Path("podman.sock"))
	}}}
	reply, err := client.Post("http://podman/v4.0.0/libpod/containers/"+name+"/kill", "", nil)
	harness.Must(w.T, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusNoContent {
		w.T.Fatalf("kill %s: %s", name, reply.Status)
	}
}
