package driver

import (
	"context"
	"maps"
	"net/url"

	"golang.org/x/sync/errgroup"

	"mothership/internal/controller/proxmox/api"
)

// The cluster's list has each guest's name, status and size from a report that is up to ten seconds old. A node's own list is current.

// readStatus has the current list of a guest's node read into d.statuses, if the guest exists and the node is up.
func (d *Driver) readStatus(read reader, listed api.Fields) {
	if !d.cluster.Online(listed["node"]) {
		return
	}
	path := "/nodes/" + url.PathEscape(listed["node"]) + "/" + listed["type"]
	read(path, func(ctx context.Context) error {
		guests, err := d.client.List(ctx, path, nil)
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, g := range guests {
			d.statuses[int(g.Int("vmid"))] = g
		}
		return err
	})
}

// readStatuses does that for every guest. If a node does not answer, its last report stands.
func (d *Driver) readStatuses(ctx context.Context) {
	var group errgroup.Group
	read := readOnce(ctx, &group)
	for _, listed := range d.cluster.Guests {
		d.readStatus(read, listed)
	}
	if err := group.Wait(); err != nil {
		d.env.Log.Warnf("the status of some guests may be out of date: %s", err)
	}
}

// current is a guest's entry in the cluster's list, with what its node says now.
func (d *Driver) current(vmid int) api.Fields {
	g, now := maps.Clone(d.cluster.Guests[vmid]), d.statuses[vmid]
	if now == nil {
		return g
	}
	for _, key := range []string{"name", "status", "template", "maxmem", "maxdisk"} {
		g[key] = now[key]
	}
	g["maxcpu"] = now["cpus"]
	return g
}
