package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/device/https"
	"mothership/internal/engine"
	"mothership/internal/guest"
)

const (
	haResources  = "/cluster/ha/resources"
	haRules      = "/cluster/ha/rules"
	haGroups     = "/cluster/ha/groups"
	replications = "/cluster/replication"
)

// A failover is a node of KindHA: a replication job unless its storage is shared, an HA resource, and what keeps that on the two nodes
// which have its disks. That is a rule from Proxmox 9 on, and a group before.
type failover struct{ guest.HA }

func (f *failover) identity() guest.Identity { return f.Identity }

func (f *failover) sid() string {
	return map[string]string{guest.VM: "vm:", guest.Container: "ct:"}[f.Type] + strconv.Itoa(f.VMID)
}

// haState is the cluster's HA config. placements are its rules, or if it has no such thing its groups.
type haState struct {
	resources, placements, replications map[string]api.Fields // by sid; by group, or for a rule by each sid; by guest
	hasRules                            bool
	// mayNotReplicate is set where the token lacks the privilege that Proxmox 8 asks for.
	mayNotReplicate bool
}

func (d *Driver) readHA(ctx context.Context) (s haState, err error) {
	// index reads a list by a field, which may hold several names. Of two entries for a name, the first counts.
	index := func(path, field string) (map[string]api.Fields, error) {
		list, err := d.client.List(ctx, path, nil)
		byName := map[string]api.Fields{}
		for _, entry := range slices.Backward(list) {
			for _, name := range items(entry[field]) {
				if path != haRules || entry["type"] == "node-affinity" {
					byName[name] = entry
				}
			}
		}
		return byName, err
	}
	if s.resources, err = index(haResources, "sid"); err != nil {
		return s, err
	}
	if s.replications, err = index(replications, "guest"); err != nil {
		return s, err
	}
	s.placements, err = index(haRules, "resources")
	s.hasRules = https.Status(err) != http.StatusNotImplemented
	if s.hasRules {
		return s, err
	}
	if s.placements, err = index(haGroups, "group"); err != nil {
		return s, err
	}
	privileges, err := d.client.Privileges(ctx)
	s.mayNotReplicate = !privileges.Has("/storage", "Datastore.Allocate")
	return s, err
}

func (f *failover) observe(d *Driver, read reader) {
	d.readConfig(read, f.Identity)
	read(haResources, func(ctx context.Context) (err error) { d.ha, err = d.readHA(ctx); return err })
}

func (f *failover) exists(d *Driver) bool { return f.resource(d.ha) != nil }

// A call is one request, with the reason for it.
type call struct {
	reason, method, path string
	params               api.Params
}

func (f *failover) resource(s haState) api.Fields    { return s.resources[f.sid()] }
func (f *failover) replication(s haState) api.Fields { return s.replications[strconv.Itoa(f.VMID)] }
func (f *failover) placementName() string            { return "ha-" + f.Name }

func (f *failover) placement(s haState) api.Fields {
	if s.hasRules {
		return s.placements[f.sid()]
	}
	return s.placements[cmp.Or(f.resource(s)["group"], f.placementName())]
}

// pair names the guest's own node and its standby. After a failover the guest is on the standby, and the pair stays.
func (f *failover) pair(cluster api.Cluster, s haState) (home, standby string) {
	on := cluster.Guests[f.VMID]["node"]
	replica := f.replication(s)["target"]
	for _, node := range nodeNames(f.placement(s)["nodes"]) { // on shared storage, only the placement records the pair
		if replica == "" && node != on {
			replica = node
		}
	}
	others := []string{f.Standby, on, replica}
	for _, node := range cluster.Nodes {
		others = append(others, node["node"])
	}
	if home = cmp.Or(f.Node, on); home == f.Standby {
		home = cmp.Or(replica, on)
	}
	if i := slices.IndexFunc(others, func(node string) bool { return node != "" && node != home }); i >= 0 {
		standby = others[i]
	}
	return home, standby
}

// calls lists what is missing of the replication, the resource and its placement.
func (f *failover) calls(cluster api.Cluster, s haState, config api.Fields) ([]call, error) {
	home, standby := f.pair(cluster, s)
	if standby == "" {
		return nil, nil // one node has nowhere to fail over to
	}
	replicate, err := f.replicationCalls(cluster, s, config, home, standby)
	if err != nil {
		return nil, err
	}
	if replicate != nil && s.mayNotReplicate {
		return nil, errors.New("on Proxmox 8, replication needs the privilege Datastore.Allocate on /storage: give the token the role PVEDatastoreAdmin there")
	}
	manage, place := f.resourceCalls(s), f.placementCalls(s, home, standby)
	if s.hasRules { // a rule names its resource, and a resource its group
		return slices.Concat(replicate, manage, place), nil
	}
	return slices.Concat(replicate, place, manage), nil
}

func (f *failover) replicationCalls(cluster api.Cluster, s haState, config api.Fields, home, standby string) ([]call, error) {
	on, target := cluster.Guests[f.VMID]["node"], standby
	if on == standby {
		target = home
	}
	switch job := f.replication(s); {
	case job == nil:
		if needed, err := needsReplication(cluster, config, on, target); !needed {
			return nil, err
		}
		params := api.Params{"id": fmt.Sprint(f.VMID, "-0"), "type": "local", "target": target, "schedule": f.Schedule}
		return []call{{"replicate to " + target, http.MethodPost, replications, params}}, nil
	case job["target"] != home && job["target"] != standby:
		return nil, fmt.Errorf("it is replicated to %s and should be to %s: remove the job with 'pvesr delete %s'", job["target"], target, job["id"])
	case job["remove_job"] != "": // Proxmox removes a job only later, so a module that is added again may still find it
		params := api.Params{"delete": "remove_job", "schedule": f.Schedule}
		return []call{{"keep replicating to " + target, http.MethodPut, replications + "/" + job["id"], params}}, nil
	case cmp.Or(job["schedule"], "*/15") != f.Schedule:
		return []call{{"replicate at " + f.Schedule, http.MethodPut, replications + "/" + job["id"], api.Params{"schedule": f.Schedule}}}, nil
	}
	return nil, nil
}

func (f *failover) resourceCalls(s haState) []call {
	if f.resource(s) != nil {
		return nil
	}
	params := api.Params{"sid": f.sid(), "state": "started"}
	if !s.hasRules {
		params["group"] = f.placementName()
	}
	return []call{{"restart it on failure", http.MethodPost, haResources, params}}
}

func (f *failover) placementCalls(s haState, home, standby string) []call {
	name, nodes, reason := f.placementName(), home+":2,"+standby+":1", fmt.Sprintf("keep it on %s or %s", home, standby)
	switch have := f.placement(s); {
	case have == nil && s.hasRules:
		return []call{{reason, http.MethodPost, haRules, api.Params{"rule": name, "type": "node-affinity", "resources": f.sid(), "nodes": nodes, "strict": "1"}}}
	case have == nil:
		return []call{{reason, http.MethodPost, haGroups, api.Params{"group": name, "nodes": nodes, "restricted": "1"}}}
	case have["rule"]+have["group"] != name: // it is the owner's, and may hold other guests too
		return nil
	case slices.Equal(nodeNames(have["nodes"]), nodeNames(nodes)):
		return nil
	case s.hasRules:
		return []call{{reason, http.MethodPut, haRules + "/" + name, api.Params{"type": "node-affinity", "nodes": nodes}}}
	}
	return []call{{reason, http.MethodPut, haGroups + "/" + name, api.Params{"nodes": nodes}}}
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
	if s.hasRules && placement["rule"] == f.placementName() {
		calls = append(calls, call{method: http.MethodDelete, path: haRules + "/" + placement["rule"]})
	}
	if job := f.replication(s); job != nil && job["remove_job"] == "" {
		calls = append(calls, call{method: http.MethodDelete, path: replications + "/" + job["id"]})
	}
	if f.resource(s) != nil {
		calls = append(calls, call{method: http.MethodDelete, path: haResources + "/" + f.sid()})
	}
	if !s.hasRules && placement["group"] == f.placementName() {
		calls = append(calls, call{method: http.MethodDelete, path: haGroups + "/" + placement["group"]})
	}
	return calls
}

func (f *failover) diff(d *Driver) engine.Diff {
	if change, blocked := d.obstacle(f.Identity); blocked {
		return change
	}
	calls, err := f.calls(d.cluster, d.ha, d.configs[f.VMID])
	if err != nil {
		return engine.ByHand("%s", err)
	}
	var changes []engine.Change
	for _, c := range calls {
		changes = append(changes, engine.Describe(engine.Harmless, "%s", c.reason))
	}
	return engine.UpdateFor(changes...)
}

func (f *failover) do(ctx context.Context, d *Driver, action engine.Action) error {
	cluster, err := d.client.Cluster(ctx)
	if err != nil {
		return err
	}
	s, err := d.readHA(ctx)
	calls := f.leave(s)
	if err == nil && action != engine.Delete {
		calls, err = f.calls(cluster, s, d.configs[f.VMID])
	}
	for _, c := range calls {
		if err == nil {
			err = d.client.Do(ctx, c.method, c.path, c.params)
		}
	}
	return err
}
