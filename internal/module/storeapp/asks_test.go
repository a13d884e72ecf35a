package storeapp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
	"mothership/tests/harness"
)

func appWith(t *testing.T, fields string) module.Module {
	t.Helper()
	path := filepath.Join(t.TempDir(), "notes.json")
	harness.Must(t, os.WriteFile(path, []byte(`{"storeApp": "notes", `+fields+`}`), 0o600))
	m, err := module.ReadFile("notes", path)
	harness.Must(t, err)
	return m
}

func TestWhatAnAppMustAskFor(t *testing.T) {
	const web = `"variables": {"APP_DATA_DIR": "/own", "APP_DOMAIN": "host:8123"}`
	tcp := func(number uint16) topology.Port { return topology.Port{Host: number, Protocol: "tcp"} }
	var published, mounting topology.Container
	published.Ports = []topology.Port{tcp(8123), tcp(21), tcp(20), tcp(22), {Host: 53, Protocol: "udp"}, {Address: "127.0.0.1", Host: 99, Protocol: "tcp"}}
	mounting.Binds = map[string]topology.Bind{"/x": {Source: "/run", Options: []string{"ro"}}}
	for _, c := range []struct {
		fields, want string
		spec         topology.Container
	}{
		{web, "port:20-22/tcp port:53/udp port:8123/tcp", published},
		{web + `, "proxyRoute": false`, "port:20-22/tcp port:53/udp", published},
		{web, "path:/run:ro socket", mounting},
	} {
		spec, err := json.Marshal(c.spec)
		harness.Must(t, err)
		g := engine.Graph{Nodes: []engine.Node{{Kind: topology.KindContainer, Name: "web", Spec: spec}}}
		asks, err := Asks(site.Root{Dir: "/site/config"}, site.Site{}, appWith(t, c.fields), g)
		if got := strings.Join(Words(asks), " "); got != c.want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, c.want)
		}
	}
}

func TestALinkThatTheSitesUserCannotFollowIsRefused(t *testing.T) {
	dir := t.TempDir()
	m := appWith(t, `"allow": ["path:`+dir+`/media", "path:`+dir+`/media/films"], "variables": {"ROOT_FOLDER_HOST": "/shared"}`)
	harness.Must(t, os.Chmod(filepath.Dir(dir), 0o755))
	harness.Must(t, os.Mkdir(dir+"/media", 0o755))
	harness.Must(t, os.Mkdir(dir+"/closed", 0))
	harness.Must(t, os.Symlink(dir+"/closed/keys", dir+"/media/films"))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Setfsuid(65534) // root could follow it; any other user stays who it is
	defer func() { _ = unix.Setfsuid(os.Getuid()) }()
	var spec topology.Container
	spec.Binds = map[string]topology.Bind{"/media": {Source: dir + "/media"}}
	harness.Must(t, CheckLinks(m, &spec))
	spec.Binds["/films"] = topology.Bind{Source: dir + "/media/films"}
	if err := CheckLinks(m, &spec); err == nil {
		t.Error("it may start")
	}
}
