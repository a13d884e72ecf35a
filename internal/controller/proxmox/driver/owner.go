package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/engine"
	"mothership/internal/guest"
	"mothership/internal/module"
)

// A guest's description records whose it is. Cloning sets that in the same call that takes the id.
var marker = regexp.MustCompile(`(?m)^Managed by Mothership for module (\S+)$`)

func mark(id guest.Identity) string { return "Managed by Mothership for module " + id.Module }

// markedFor names the module that a guest's description gives, or "".
func markedFor(config api.Fields) string {
	if match := marker.FindStringSubmatch(config["description"]); match != nil {
		return match[1]
	}
	return ""
}

// owner names the module that the guest with the id belongs to, or "".
// A guest without a marker counts only for a module that is already installed.
func (d *Driver) owner(id guest.Identity) string {
	live, config := d.cluster.Guests[id.VMID], d.configs[id.VMID]
	switch {
	case live["type"] != id.Type:
		return "another " + live["type"] + " guest"
	case markedFor(config) != "":
		return markedFor(config)
	case !d.Create && madeByTAPPaaS(config, id):
		return id.Module
	}
	return ""
}

// isMothership reports whether the guest is the one that this runs in, which a snapshot would freeze and a reboot would end.
func isMothership(id guest.Identity) bool {
	hostname, _ := os.Hostname()
	short, _, _ := strings.Cut(hostname, ".")
	return id.Module == module.ControlPlane || strings.EqualFold(id.Name, short)
}

func (d *Driver) path(id guest.Identity) string {
	live := d.cluster.Guests[id.VMID]
	return api.Path(live["node"], live["type"], id.VMID)
}

// configAt reads what a guest runs with, and not what waits for its next start.
func (d *Driver) configAt(ctx context.Context, path string) (config api.Fields, err error) {
	err = d.client.Get(ctx, path+"/config", api.Params{"current": "1"}, &config)
	return config, err
}

// readConfig has a guest's config read into d.configs, if it exists and its node is up.
// For a guest that is not listed, it makes sure that the guest is gone, and not only hidden from the token.
func (d *Driver) readConfig(read reader, id guest.Identity) {
	switch live, listed := d.cluster.Guests[id.VMID]; {
	case !listed:
		read(fmt.Sprint("absence of ", id.VMID), func(ctx context.Context) error { return d.client.RequireAbsent(ctx, id.VMID) })
	case d.cluster.Online(live["node"]):
		read(d.path(id), func(ctx context.Context) error {
			config, err := d.configAt(ctx, d.path(id))
			d.mu.Lock()
			defer d.mu.Unlock()
			d.configs[id.VMID] = config
			return err
		})
	}
}

// obstacle says why nothing can be attached to a guest, or done to it.
func (d *Driver) obstacle(id guest.Identity) (change engine.Diff, blocked bool) {
	live, exists := d.cluster.Guests[id.VMID]
	_, declared := d.resources[engine.Key{Kind: guest.KindGuest, Name: id.Label()}]
	switch {
	case !exists && declared && d.Create:
		return change, false
	case !exists:
		return engine.ByHand("guest %d does not exist: restore it from its backup, or start afresh with 'mothership remove %s --remove' and 'add'",
			id.VMID, id.Module), true
	case d.configs[id.VMID] == nil:
		return engine.ByHand("guest %d is on node %s, which is down", id.VMID, live["node"]), true
	case d.owner(id) != id.Module && !declared:
		name := d.configs[id.VMID]["name"] + d.configs[id.VMID]["hostname"]
		return engine.ByHand("guest %d is %q, and not module %q's: correct its vmid", id.VMID, name, id.Module), true
	}
	return change, false
}

// ErrNoGuest means that no guest has the id.
var ErrNoGuest = errors.New("there is no such guest")

// Open finds a module's own guest, for work outside a graph.
func (d *Driver) Open(ctx context.Context, id guest.Identity) (g Guest, err error) {
	if d.cluster, err = d.client.Cluster(ctx); err != nil {
		return g, err
	}
	d.readConfig(func(_ string, do func(context.Context) error) { err = do(ctx) }, id)
	if _, exists := d.cluster.Guests[id.VMID]; !exists {
		return g, cmp.Or(err, fmt.Errorf("guest %d: %w", id.VMID, ErrNoGuest))
	}
	if change, blocked := d.obstacle(id); err == nil && blocked {
		err = fmt.Errorf("%s; nothing was done to it", change.Changes[0])
	}
	return Guest{client: d.client, log: d.env.Log, id: id, path: d.path(id), Template: d.configs[id.VMID].Bool("template")}, err
}
