package driver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/proxy"
	"mothership/internal/site/settings"
	"mothership/internal/workload/topology"
)

// configName is the file from which Caddy starts, so after a reboot it needs nothing of ours.
const configName = "caddy.json"

const dataVolume = proxy.Topology + "-data"

// caddyGraph is the topology of Caddy. On the host's network it sees each client's own address, over IPv4 and IPv6.
// It reaches the containers from there too, so it shares no network with any of them.
func (d *driver) caddyGraph() engine.Graph {
	dir := proxy.Dir(d.env.Config)
	sockets := filepath.Join(dir, proxy.SocketFolder)
	volume := engine.NewNode(topology.KindVolume, dataVolume, topology.Volume{Driver: "local"})
	container := topology.Container{Image: d.env.Settings.Proxy.Image, Definition: topology.Definition{
		Entrypoint: []string{"caddy"}, Command: []string{"run", "--config", path.Join(proxy.Mount, configName)},
		NetworkMode: topology.HostNetwork, User: "0", ReadOnly: true, NoNewPrivileges: true,
		CapDrop: []string{"ALL"}, CapAdd: []string{"DAC_OVERRIDE", "NET_BIND_SERVICE"},
		// Each try of a waiting request allocates 1 MiB in Caddy. With the default GOGC, a few of them would keep the collector busy.
		Env:    map[string]topology.Value{"XDG_DATA_HOME": {Text: "/data"}, "XDG_CONFIG_HOME": {Text: "/data/config"}, "GOGC": {Text: "400"}},
		Mounts: []topology.Mount{{Volume: dataVolume, Path: "/data"}},
		Binds:  map[string]topology.Bind{proxy.Mount: {Source: dir, Options: []string{"ro"}}, socketMount: {Source: sockets}},
	}}
	g := engine.Graph{
		Name: proxy.Topology, Labels: map[string]string{topology.LabelNamespace: "mothership"},
		Nodes: []engine.Node{volume, engine.NewNode(topology.KindContainer, proxy.Topology, container, volume.ID)},
	}
	topology.SetCare(g, sockets, topology.Untouched)
	return g
}

func (d *driver) configFile() string { return filepath.Join(proxy.Dir(d.env.Config), configName) }

// isCurrent reports whether Caddy and its file have a config, and its container is as the settings say.
func (d *driver) isCurrent(config []byte) bool {
	saved, _ := files.Read(d.configFile())
	if len(d.routes) == 0 && d.live == nil {
		return saved == nil || bytes.Equal(saved, config)
	}
	return bytes.Equal(saved, config) && d.isLoaded(config) && proxy.IsFast(d.env.Config) && (len(d.routes) == 0 || d.containerIsCurrent())
}

// isLoaded reports whether Caddy had a config when it was observed.
func (d *driver) isLoaded(config []byte) bool {
	var wanted any
	_ = json.Unmarshal(config, &wanted) // it has just been encoded
	return reflect.DeepEqual(d.live, wanted)
}

func (d *driver) containerIsCurrent() bool {
	var record struct{ Graph engine.Graph }
	_, _ = files.ReadJSON(topology.Podman.RecordFile(d.env.Config, proxy.Topology), &record) // an apply reports a damaged record
	applied, _ := topology.SpecsOf[topology.Container](record.Graph, topology.KindContainer)
	wanted, _ := topology.SpecsOf[topology.Container](d.caddyGraph(), topology.KindContainer)
	have, want := applied[proxy.Topology], wanted[proxy.Topology]
	return have.Image == want.Image && reflect.DeepEqual(have.Definition, want.Definition)
}

// load makes Caddy serve a table. Until that is known to be so, the owners count as unsettled, and their gates stay shut.
func (d *driver) load(ctx context.Context, after proxy.Table, config []byte) error {
	root := d.env.Config
	if err := errors.Join(files.MakeDir(proxy.Dir(root), 0o700), files.MakeDir(filepath.Join(proxy.Dir(root), proxy.SocketFolder), 0o700)); err != nil {
		return err
	}
	if d.stepped {
		unsettled := proxy.Table{Routes: d.before.Routes, Unsettled: slices.Concat(d.before.Unsettled, d.owners)}
		if err := unsettled.Save(root); err != nil {
			return err
		}
	}
	if err := d.site.writeAuthorities(); err != nil {
		return err
	}
	onlyRemoves := d.stepped && len(d.changed) == 0 // that can be done without a running Caddy
	if len(after.Routes) > 0 && (d.live == nil || !d.containerIsCurrent()) {
		if err := d.start(ctx); err != nil && !onlyRemoves {
			return errors.Join(err, d.before.Save(root))
		}
	}
	if err := d.reload(ctx, config); err != nil && (!errors.Is(err, proxy.ErrDown) || len(d.changed) > 0) {
		return err
	}
	if err := files.Write(d.configFile(), config, files.Private); err != nil {
		return err
	}
	return after.Save(root)
}

// reload gives Caddy a config, unless it has that one: a new port, for one, changes only a gate.
// A reload ends the wait of all requests, so the updates of other apps get some time to end first.
func (d *driver) reload(ctx context.Context, config []byte) error {
	const longest = 45 * time.Second
	if err := proxy.MakeFast(d.env.Config); err != nil || d.isLoaded(config) && !d.retry {
		return err
	}
	if d.live == nil || len(d.before.Routes) == 0 { // it has no clients yet
		return d.admin().Load(ctx, config)
	}
	others := slices.DeleteFunc(d.before.Sorted(), func(r proxy.Route) bool { return slices.Contains(d.owners, r.Owner) })
	isUpdating := func(r proxy.Route) bool {
		since, held := r.Gate().HeldSince(d.env.Config)
		return held && time.Since(since) < longest // an app that stays down must not hold up the others
	}
	_ = engine.Poll(ctx, longest, 100*time.Millisecond, func() (bool, error) { return !slices.ContainsFunc(others, isUpdating), nil })
	return proxy.WhilePaused(ctx, d.env.Config, func() error { return d.admin().Load(ctx, config) })
}

// start has podman-controller run Caddy, with the routes that it had. From then on, the watcher heals it.
func (d *driver) start(ctx context.Context) error {
	if d.live == nil {
		if err := d.checkPorts(ctx); err != nil {
			return err
		}
		if err := files.Write(d.configFile(), d.site.config(d.before.Sorted()), files.Private); err != nil {
			return err
		}
	}
	options, _ := json.Marshal(topology.Options{Settle: time.Second}) // it is plain data
	err := d.applyThrough(ctx, "podman-controller", engine.Request{Graph: d.caddyGraph(), Options: options})
	if err != nil {
		return fmt.Errorf("the proxy does not start: %w", err)
	}
	err = engine.Poll(ctx, proxy.Patience, 50*time.Millisecond, func() (bool, error) { return d.admin().Get(ctx, "/config/admin", nil) == nil, nil })
	if err != nil {
		return fmt.Errorf("the proxy does not answer: see 'container-manager logs %s'", proxy.Topology)
	}
	return nil
}

// checkPorts connects, since this user may not be allowed to listen there. Caddy itself would share a port with another Caddy.
func (d *driver) checkPorts(ctx context.Context) error {
	s := d.env.Settings.Proxy
	for key, port := range map[string]settings.Number{"http_port": s.HTTPPort, "https_port": s.HTTPSPort} {
		connection, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			continue
		}
		_ = connection.Close()
		if d.admin().Get(ctx, "/config/admin", nil) != nil { // the watcher may have started Caddy just now
			return fmt.Errorf("port %d is taken by another program: stop that program, or set proxy.%s in %s", port, key, settings.Path())
		}
	}
	return nil
}
