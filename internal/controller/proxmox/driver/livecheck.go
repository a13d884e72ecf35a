package driver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/guest"
)

// LiveCheck makes a machine without disks under a zztest- name, snapshots it and destroys it. It is never started.
func (d *Driver) LiveCheck(ctx context.Context) error {
	cluster, err := d.client.Cluster(ctx)
	if err != nil {
		return err
	}
	var next json.Number
	if err := d.client.Get(ctx, "/cluster/nextid", nil, &next); err != nil {
		return err
	}
	vmid, _ := next.Int64()
	name := "zztest-" + strings.ToLower(rand.Text()[:8])
	id := guest.Identity{Module: name, VMID: int(vmid), Name: name, Type: guest.VM}
	node := cluster.Nodes[max(0, slices.IndexFunc(cluster.Nodes, func(n api.Fields) bool { return cluster.Online(n["node"]) }))]["node"]
	if err := d.client.Do(ctx, http.MethodPost, "/nodes/"+node+"/qemu", api.Params{"vmid": next.String(), "name": name, "description": mark(id)}); err != nil {
		return err
	}
	g := Guest{client: d.client, log: d.env.Log, id: id, path: api.Path(node, guest.VM, id.VMID)}
	return errors.Join(g.Snapshot(ctx, time.Now().Format("tappaas-20060102-150405")), g.Destroy(context.WithoutCancel(ctx)))
}
