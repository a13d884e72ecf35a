package driver

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/controller/proxmox/pve"
	"mothership/internal/device"
	"mothership/internal/engine"
	"mothership/internal/guest"
)

const (
	haResources  = "/cluster/ha/resources"
	haRules      = "/cluster/ha/rules"
	haGroups     = "/cluster/ha/groups"
	replications = "/cluster/replication"
)

// A failover is a node of KindHA: a replication job, an HA resource, and what keeps that on the two nodes
// which have its disks. That is a rule from Proxmox 9 on, and a group before.
type failover struct{ guest.HA }

func (f *failover) identity() guest.Identity { return f.Identity }

func (f *failover) sid() string {
	return map[string]string{guest.VM: "vm:", guest.Container: "ct:"}[f.Type] + strconv.Itoa(f.VMID)
}

// haState is the cluster's HA config. placements are its rules, or if it has no such thing its groups.
type haState struct {
	resources, placements, replications []pve.Fields
	hasRules                            bool
}

func (d *Driver) readHA(ctx context.Context) (s haState, err error) {
	if s.resources, err = d.api.List(ctx, haResources, nil); err != nil {
		return s, err
	}
	if s.replications, err = d.api.List(ctx, replications, nil); err != nil {
		return s, err
	}
	s.placements, err = d.api.List(ctx, haRules, nil)
	if s.hasRules = device.Status(err) != http.StatusNotImplemented; !s.hasRules {
		s.placements, err = d.api.List(ctx, haGroups, nil)
	}
	return s, err
}

func (f *failover) observe(d *Driver, read reader) {
	d.readConfig(read, f.Identity)
	read(haResources, func(ctx context.Context) (err error) { d.ha, err = d.readHA(ctx); return err })
}

func (f *failover) exists(d *Driver) bool { return find(d.ha.resources, "sid", f.sid()) != nil }

// A call is one request, with the reason for it.
type call struct {
	reason, method, path string
	params               pve.Params
}

func (f *failover) placement(s haState) pve.Fields {
	if !s.hasRules {
		return find(s.placements, "group", cmp.Or(find(s.resources, "sid", f.sid())["group"], "ha-"+f.Name))
	}
	i := slices.IndexFunc(s.placements, func(rule pve.Fields) bool {
		return rule["type"] == "node-affinity" && slices.Contains(items(rule["resources"]), f.sid())
	})
	if i < 0 {
		return nil
	}
	return s.placements[i]
}

// pair names the guest's own node and its standby. After a failover the guest is on the standby, and the pair stays.
func (f *failover) pair(cluster pve.Cluster, s haState) (home, standby string) {
	on := cluster.Guests[f.VMID]["node"]
	others := []string{f.Standby, on, find(s.replications, "guest", strconv.Itoa(f.VMID))["target"]}
	for _, node := range cluster.Nodes {
		others = append(others, node["node"])
	}
	if home = cmp.Or(f.Node, on); home == f.Standby {
		home = others[2]
	}
	if i := slices.IndexFunc(others, func(node string) bool { return node != "" && node != home }); i >= 0 {
		standby = others[i]
	}
	return home, standby
}

func (f *failover) calls(cluster pve.Cluster, s haState) (calls []call, err error) {
	home, standby := f.pair(cluster, s)
	if standby == "" {
		return nil, nil // one node has nowhere to fail over to
	}
	job, target := find(s.replications, "guest", strconv.Itoa(f.VMID)), standby
	if cluster.Guests[f.VMID]["node"] == standby {
		target = home
	}
	switch {
	case job == nil:
		calls = append(calls, call{"replicate to " + target, http.MethodPost, replications,
			pve.Params{"id": fmt.Sprint(f.VMID, "-0"), "type": "local", "target": target, "schedule": f.Schedule}})
	case job["target"] != home && job["target"] != standby:
		return nil, fmt.Errorf("it is replicated to %s and should be to %s: remove the job with 'pvesr delete %s'", job["target"], target, job["id"])
	case cmp.Or(job["schedule"], "*/15") != f.Schedule:
		calls = append(calls, call{"replicate at " + f.Schedule, http.MethodPut, replications + "/" + job["id"], pve.Params{"schedule": f.Schedule}})
	}

	name, nodes := "ha-"+f.Name, home+":2,"+standby+":1"
	resource := call{"restart it on failure", http.MethodPost, haResources, pve.Params{"sid": f.sid(), "state": "started"}}
	place := call{fmt.Sprintf("keep it on %s or %s", home, standby), http.MethodPost, haRules,
		pve.Params{"rule": name, "type": "node-affinity", "resources": f.sid(), "nodes": nodes, "strict": "1"}}
	order := []*call{&resource, &place}
	if !s.hasRules {
		place.path, place.params = haGroups, pve.Params{"group": name, "nodes": nodes, "restricted": "1"}
		resource.params["group"], order = name, []*call{&place, &resource}
	}
	if find(s.resources, "sid", f.sid()) != nil {
		resource.method = ""
	}
	if have := f.placement(s); have != nil {
		place.method, place.path, place.params = http.MethodPut, place.path+"/"+name, pve.Params{"nodes": nodes}
		if s.hasRules {
			place.params["type"] = "node-affinity"
		}
		// One under another name is the owner's, and may hold other guests too.
		if have["rule"]+have["group"] != name || slices.Equal(nodeNames(have["nodes"]), nodeNames(nodes)) {
			place.method = ""
		}
	}
	for _, c := range order {
		if c.method != "" {
			calls = append(calls, *c)
		}
	}
	return calls, nil
}

func nodeNames(list string) (names []string) {
	for _, item := range items(list) {
		name, _, _ := strings.Cut(item, ":")
		names = append(names, name)
	}
	return slices.Sorted(slices.Values(names))
}

func (f *failover) leave(s haState) (calls []call) {
	placement := f.placement(s)
	if s.hasRules && placement["rule"] == "ha-"+f.Name {
		calls = append(calls, call{method: http.MethodDelete, path: haRules + "/" + placement["rule"]})
	}
	if job := find(s.replications, "guest", strconv.Itoa(f.VMID)); job != nil {
		calls = append(calls, call{method: http.MethodDelete, path: replications + "/" + job["id"]})
	}
	if find(s.resources, "sid", f.sid()) != nil {
		calls = append(calls, call{method: http.MethodDelete, path: haResources + "/" + f.sid()})
	}
	if !s.hasRules && placement["group"] == "ha-"+f.Name {
		calls = append(calls, call{method: http.MethodDelete, path: haGroups + "/" + placement["group"]})
	}
	return calls
}

func (f *failover) diff(d *Driver) engine.Change {
	if change, blocked := d.obstacle(f.Identity); blocked {
		return change
	}
	calls, err := f.calls(d.cluster, d.ha)
	if err != nil {
		return engine.ByHand("%s", err)
	}
	var reasons []string
	for _, c := range calls {
		reasons = append(reasons, c.reason)
	}
	return engine.UpdateFor(reasons)
}

func (f *failover) do(ctx context.Context, d *Driver, action engine.Action) error {
	cluster, err := d.api.Cluster(ctx)
	if err != nil {
		return err
	}
	s, err := d.readHA(ctx)
	calls := f.leave(s)
	if err == nil && action != engine.Delete {
		calls, err = f.calls(cluster, s)
	}
	for _, c := range calls {
		if err == nil {
			err = d.api.Do(ctx, c.method, c.path, c.params)
		}
	}
	return err
}
