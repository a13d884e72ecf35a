package proxmoxsim

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// A Guest is a virtual machine or a container.
type Guest struct {
	Type, Node string
	Running    bool
	// Pending holds the changes that wait for its next start.
	Config, Pending Fields
	// Data stands for what is on its disks, which a snapshot keeps.
	Data      string
	Snapshots []Snapshot
	Boots     int
	BackedUp  time.Time

	// requested is what HA has been asked for, and does when it is next asked about.
	requested func()
	// unreported marks a guest that the API has made. The cluster's list gets its name and status only later.
	unreported bool
}

// A Snapshot is a guest's earlier config and data.
type Snapshot struct {
	Name, Data string
	Config     Fields
}

func (g *Guest) status() string { return map[bool]string{true: "running", false: "stopped"}[g.Running] }

func (g *Guest) digest() string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, g.Config, g.Pending)))
}

func (g *Guest) boot() {
	maps.Copy(g.Config, g.Pending)
	g.Pending, g.Running, g.Boots = nil, true, g.Boots+1
}

var (
	newDisk = regexp.MustCompile(`^(\w+):(\d+|cloudinit)(,|$)`)
	size    = regexp.MustCompile(`size=\w+`)
	mac     = regexp.MustCompile(`^virtio(=[0-9A-F:]+)?`)
)

// set stores parameters as Proxmox does: it allocates disks and addresses, and holds back what a running machine cannot take.
func (g *Guest) set(vmid string, params Fields) {
	for key, value := range params {
		switch disk := newDisk.FindStringSubmatch(value); {
		case slices.Contains(strings.Fields("node vmid newid digest full format storage ostemplate ssh-public-keys"), key):
		case disk != nil && disk[2] == "cloudinit":
			g.Config[key] = fmt.Sprintf("%s:vm-%s-cloudinit,media=cdrom", disk[1], vmid)
		case disk != nil:
			name := key + extension(strings.Contains(value, "format=qcow2"))
			g.Config[key] = fmt.Sprintf("%s:vm-%s-%s,size=%sG", disk[1], vmid, name, strings.Replace(disk[2], "0", "2", 2-len(disk[2])))
		case strings.HasPrefix(value, "virtio,"):
			g.Config[key] = mac.ReplaceAllString(value, "virtio=02:00:00:00:00:"+vmid[1:3])
		case g.Running && g.Type == "qemu" && (key == "cores" || key == "memory"):
			if g.Pending == nil {
				g.Pending = Fields{}
			}
			g.Pending[key] = value
		default:
			g.Config[key] = value
		}
	}
}

func (c *Cluster) guestRoutes(kind string) map[string]handler {
	on := func(do func(g *Guest, r request) (any, error)) handler {
		return func(r request) (any, error) {
			id, _ := strconv.Atoi(r.params["vmid"])
			if g := c.Guests[id]; g != nil && g.Node == r.params["node"] && g.Type == kind {
				return do(g, r)
			}
			return nil, fmt.Errorf("Configuration file 'nodes/%s/%s/%d.conf' does not exist", r.params["node"], kind, id) //nolint:staticcheck // Proxmox's wording
		}
	}
	task := func(name string, effect func(g *Guest, p Fields) error) handler {
		return on(func(g *Guest, r request) (any, error) {
			return c.start(r, name, func() error { return effect(g, r.params) })
		})
	}
	power := func(name string, effect func(g *Guest)) handler {
		return task(name, func(g *Guest, p Fields) error {
			if ha := c.Sections["/cluster/ha/resources"]; ha["vm:"+p["vmid"]] != nil || ha["ct:"+p["vmid"]] != nil {
				g.requested = func() { effect(g) }
			} else {
				effect(g)
			}
			return nil
		})
	}
	stop := func(g *Guest) { g.Running = false }
	base := "/nodes/{node}/" + kind
	one := base + "/{vmid}"
	routes := map[string]handler{
		"POST " + base:                     func(r request) (any, error) { return c.create(r, r.params["vmid"], kind, Fields{}) },
		"GET " + base:                      c.guestsOfNode(kind),
		"GET " + one + "/config":           on(readConfig),
		"PUT " + one + "/config":           on(writeConfig),
		"PUT " + one + "/resize":           task("resize", resize),
		"GET " + one + "/status/current":   on(currentStatus),
		"POST " + one + "/status/start":    power("start", (*Guest).boot),
		"POST " + one + "/status/stop":     power("stop", stop),
		"POST " + one + "/status/shutdown": power("shutdown", stop),
		"POST " + one + "/status/reboot":   task("reboot", func(g *Guest, _ Fields) error { g.boot(); return nil }),
		"POST " + one + "/migrate":         task("migrate", func(g *Guest, p Fields) error { g.Node = p["target"]; return nil }),
		"POST " + one + "/clone": on(func(g *Guest, r request) (any, error) {
			if r.params["target"] != "" {
				return nil, fmt.Errorf("can't clone VM to node '%s' (VM uses local storage)", r.params["target"])
			}
			config := maps.Clone(g.Config)
			delete(config, "template")
			cloneDisks(config, r.params)
			return c.create(r, r.params["newid"], kind, config)
		}),
		"DELETE " + one: task("destroy", func(g *Guest, p Fields) error {
			if g.Running {
				return fmt.Errorf("VM %s is running - destroy failed", p["vmid"])
			}
			maps.DeleteFunc(c.Guests, func(_ int, other *Guest) bool { return other == g })
			if p["purge"] == "1" {
				c.purge(p["vmid"])
			}
			return nil
		}),
		"GET " + one + "/snapshot": on(func(g *Guest, _ request) (any, error) {
			list := []any{object{"name": "current", "description": "You are here!"}}
			for i, s := range g.Snapshots {
				list = append(list, object{"name": s.Name, "description": "", "snaptime": i + 1})
			}
			return list, nil
		}),
		"POST " + one + "/snapshot": task("snapshot", func(g *Guest, p Fields) error {
			if slices.ContainsFunc(g.Snapshots, func(s Snapshot) bool { return s.Name == p["snapname"] }) {
				return fmt.Errorf("snapshot name '%s' already used", p["snapname"])
			}
			if err := c.checkSnapshots(g); err != nil {
				return err
			}
			g.Snapshots = append(g.Snapshots, Snapshot{p["snapname"], g.Data, maps.Clone(g.Config)})
			return nil
		}),
	}
	for pattern, do := range map[string]func(g *Guest, i int){
		"DELETE " + one + "/snapshot/{snapname}": func(g *Guest, i int) { g.Snapshots = slices.Delete(g.Snapshots, i, i+1) },
		"POST " + one + "/snapshot/{snapname}/rollback": func(g *Guest, i int) {
			g.Running, g.Pending, g.Data, g.Config = false, nil, g.Snapshots[i].Data, maps.Clone(g.Snapshots[i].Config)
		},
	} {
		routes[pattern] = task("snapshot", func(g *Guest, p Fields) error {
			i := slices.IndexFunc(g.Snapshots, func(s Snapshot) bool { return s.Name == p["snapname"] })
			if i < 0 {
				return fmt.Errorf("snapshot '%s' does not exist", p["snapname"])
			}
			do(g, i)
			return nil
		})
	}
	return routes
}

func (c *Cluster) create(r request, vmid, kind string, config Fields) (any, error) {
	id, _ := strconv.Atoi(vmid)
	if c.Guests[id] != nil {
		return nil, fmt.Errorf("unable to create VM %d - VM %[1]d already exists", id)
	}
	return c.start(r, "create", func() error {
		_, imported, _ := strings.Cut(r.params["scsi0"], "import-from=")
		imported, _, _ = strings.Cut(imported, ",")
		if volume := cmp.Or(r.params["ostemplate"], imported); volume != "" && !slices.Contains(c.Volumes, volume) {
			return fmt.Errorf("volume '%s' does not exist", volume)
		}
		c.Guests[id] = &Guest{Type: kind, Node: r.params["node"], Config: config, unreported: true}
		c.Guests[id].set(vmid, r.params)
		return nil
	})
}

func readConfig(g *Guest, r request) (any, error) {
	config := maps.Clone(g.Config)
	if r.params["current"] != "1" {
		maps.Copy(config, g.Pending)
	}
	config["digest"] = g.digest()
	reply := typed(config)
	if memory, err := strconv.Atoi(config["memory"]); err == nil && g.Type == "lxc" {
		reply["memory"] = memory
	}
	return reply, nil
}

func writeConfig(g *Guest, r request) (any, error) {
	if digest := r.params["digest"]; digest != "" && digest != g.digest() {
		return nil, fmt.Errorf("checksum mismatch (file change by other user?)")
	}
	if strings.ContainsAny(r.params["sshkeys"], " +\n") {
		return nil, fmt.Errorf("invalid urlencoded string")
	}
	g.set(r.params["vmid"], r.params)
	return nil, nil //nolint:nilnil // its reply is null
}

func resize(g *Guest, p Fields) error {
	have, _ := units.RAMInBytes(strings.TrimPrefix(size.FindString(g.Config[p["disk"]]), "size="))
	want, err := units.RAMInBytes(strings.TrimPrefix(p["size"], "+"))
	if strings.HasPrefix(p["size"], "+") {
		want += have
	}
	if err != nil || want < have {
		return fmt.Errorf("shrinking disks is not supported")
	}
	g.Config[p["disk"]] = size.ReplaceAllString(g.Config[p["disk"]], fmt.Sprint("size=", want>>30, "G"))
	return nil
}

func currentStatus(g *Guest, r request) (any, error) {
	vmid, _ := strconv.Atoi(r.params["vmid"])
	status := object{"status": g.status(), "vmid": vmid, "ha": object{}}
	if g.requested != nil {
		g.requested()
		g.requested = nil
	}
	return status, nil
}
