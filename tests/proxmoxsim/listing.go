package proxmoxsim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var errTaken = errors.New("parameter verification failed: vmid: the VM already exists")

func (c *Cluster) lacks(privilege string) bool { return slices.Contains(c.Lacks, privilege) }

// granted is what the documented roles give the token, by path. Its storage is named, as a careful owner would.
var granted = map[string]string{
	"/":      "Sys.Audit Sys.Console Sys.Modify Sys.AccessNetwork",
	"/nodes": "Sys.Audit Sys.Console Sys.Modify Sys.AccessNetwork",
	"/vms": "VM.Allocate VM.Audit VM.Backup VM.Clone VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk VM.Config.HWType " +
		"VM.Config.Memory VM.Config.Network VM.Config.Options VM.Console VM.Migrate VM.PowerMgmt VM.Snapshot VM.Snapshot.Rollback",
	"/storage":        "Datastore.Allocate",
	"/storage/tanka1": "Datastore.Allocate Datastore.AllocateSpace Datastore.AllocateTemplate Datastore.Audit",
	"/sdn":            "SDN.Audit SDN.Use",
}

// permissions leaves out a path on which the token has no privilege.
func (c *Cluster) permissions(request) (any, error) {
	byPath := object{}
	for path, names := range granted {
		held := object{}
		for _, name := range slices.DeleteFunc(strings.Fields(names), c.lacks) {
			held[name] = 1
		}
		if len(held) > 0 {
			byPath[path] = held
		}
	}
	return byPath, nil
}

func (c *Cluster) nextID(r request) (any, error) {
	if id, err := strconv.Atoi(r.params["vmid"]); err == nil {
		if c.Guests[id] != nil {
			return nil, errTaken
		}
		return id, nil
	}
	id := 100
	for c.Guests[id] != nil {
		id++
	}
	return id, nil
}

// resources lists the nodes to every token, and guests only to one that may see them.
func (c *Cluster) resources(request) (any, error) {
	var list []any
	for _, node := range Nodes {
		nodeStatus, storageStatus := "online", "available"
		if c.Down[node] {
			nodeStatus, storageStatus = "offline", "unknown"
		}
		list = append(list, object{"id": "node/" + node, "type": "node", "node": node, "status": nodeStatus})
		for name, storage := range c.Storage {
			list = append(list, object{
				"id": "storage/" + node + "/" + name, "type": "storage", "node": node, "storage": name, "disk": 10 << 30, "maxdisk": 100 << 30,
				"shared": storage.Shared, "plugintype": storage.Type, "content": storage.Content, "status": storageStatus,
			})
		}
	}
	for vmid, g := range c.Guests {
		row := object{"status": "unknown", "vmid": vmid}
		if !c.Down[g.Node] && !g.unreported {
			row = g.report(vmid, "maxcpu")
		}
		row["id"], row["type"], row["node"] = fmt.Sprint(g.Type, "/", vmid), g.Type, g.Node
		if !c.lacks("VM.Audit") {
			list = append(list, row)
		}
	}
	return list, nil
}

func (g *Guest) report(vmid int, coresKey string) object {
	cores, _ := strconv.Atoi(g.Config["cores"])
	memory, _ := strconv.Atoi(g.Config["memory"])
	return object{
		"vmid": vmid, "name": g.Config["name"] + g.Config["hostname"], "status": g.status(),
		coresKey: cores, "maxmem": memory << 20, "template": len(g.Config["template"]),
	}
}

// guestsOfNode is a node's own list, which is always current.
func (c *Cluster) guestsOfNode(kind string) handler {
	return func(r request) (any, error) {
		list := []any{}
		for vmid, g := range c.Guests {
			if g.Node == r.params["node"] && g.Type == kind && !c.lacks("VM.Audit") {
				list = append(list, g.report(vmid, "cpus"))
			}
		}
		return list, nil
	}
}
