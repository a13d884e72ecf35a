// Package proxmoxsim is a Proxmox VE cluster of three nodes that keeps state and has the API's traps.
// Where TAPPAAS_CORPUS is set, each request and reply is checked against the vendor's schema for its version.
package proxmoxsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// Login is the content of a credentials file for it.
const Login = "token=mothership@pve!test=hush-proxmox\n"

// Fields is a config, or the parameters of a request.
type Fields = map[string]string

type object = map[string]any

// A Cluster is the double. Read and change its state inside Edit.
type Cluster struct {
	*harness.Device
	Guests map[int]*Guest
	// Down marks nodes that are off.
	Down map[string]bool
	// Sections holds backup jobs, HA resources, rules, groups and replication jobs, by path and id.
	Sections map[string]map[string]Fields
	// Bridges is the bridge "lan" of each node, and Staged an edit of it that is not applied yet.
	Bridges, Staged map[string]Fields
	Storage         map[string]Storage
	// Lacks lists privileges that the token is without. Only VM.Audit and Datastore.Allocate change more than the list of permissions.
	Lacks []string
	// Volumes lists the images on every node's storage "local".
	Volumes []string
	// Refusals and TaskEnds are used up, one by one, by the requests whose path ends in their key:
	// the first as an HTTP 500, the second as the exit status of the task.
	Refusals, TaskEnds map[string][]string

	version int
	tasks   map[string]*task
}

// Nodes names the nodes.
var Nodes = []string{"tappaas1", "tappaas2", "tappaas3"}

type task struct {
	kind, end string
	polled    bool
	effect    func() error
}

// A request is one call, with its parameters from the path, the query and the form.
type request struct {
	path   string
	params Fields
}

type handler func(r request) (any, error)

// Start serves a cluster of Proxmox 8 or 9, which has the VM template 8080, until the test ends.
func Start(t testing.TB, version int) *Cluster {
	c := &Cluster{
		version: version, Down: map[string]bool{}, Sections: map[string]map[string]Fields{}, Bridges: map[string]Fields{}, Staged: map[string]Fields{},
		Refusals: map[string][]string{}, TaskEnds: map[string][]string{}, tasks: map[string]*task{}, Storage: factoryStorage(),
		Guests: map[int]*Guest{8080: {Type: "qemu", Node: Nodes[0], Config: Fields{
			"name": "nixos", "template": "1", "cores": "1", "memory": "512", "boot": "order=scsi0", "scsi0": "tanka1:base-8080-disk-0,size=4G",
			"net0": "virtio=02:00:00:00:80:80,bridge=lan,queues=2",
		}}},
	}
	for i, node := range Nodes {
		c.Bridges[node] = Fields{"iface": "lan", "type": "bridge", "method": "static", "cidr": fmt.Sprintf("10.0.0.1%d/24", i), "bridge_ports": "eno1", "bridge_vlan_aware": "1", "bridge_vids": "2-4094"}
	}
	vendor, routes := loadSchema(t, version), http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotImplemented) })
	for _, group := range []map[string]handler{c.clusterRoutes(), c.guestRoutes("qemu"), c.guestRoutes("lxc"), c.nodeRoutes()} {
		for pattern, handle := range group {
			method, path, _ := strings.Cut(pattern, " ")
			routes.HandleFunc(method+" /api2/json"+path, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, vendor.of(method, path), handle) })
		}
	}
	c.Device = harness.ServeDevice(t, routes)
	return c
}

func (c *Cluster) serve(w http.ResponseWriter, r *http.Request, vendor endpoint, handle handler) {
	fail := func(status int, err error) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(object{"data": nil, "message": err.Error()})
	}
	if "token="+strings.TrimPrefix(r.Header.Get("Authorization"), "PVEAPIToken=")+"\n" != Login {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if r.ContentLength < 0 || r.ContentLength > 0 && (r.Method == http.MethodGet || r.Method == http.MethodDelete) {
		w.WriteHeader(http.StatusNotImplemented)
		return
	}
	_ = r.ParseForm()
	call := request{r.URL.Path, Fields{}}
	for key := range r.Form {
		call.params[key] = r.Form.Get(key)
	}
	for part := range strings.SplitSeq(r.Pattern, "/") {
		if name, ok := strings.CutPrefix(strings.TrimSuffix(part, "}"), "{"); ok {
			call.params[name] = r.PathValue(name)
		}
	}
	if err := vendor.checkRequest(call.params); err != nil {
		fail(http.StatusBadRequest, err)
		return
	}
	if c.Down[call.params["node"]] {
		fail(595, fmt.Errorf("no route to host"))
		return
	}
	if refusal := next(c.Refusals, call.path); refusal != "" && r.Method != http.MethodGet {
		fail(http.StatusInternalServerError, fmt.Errorf("%s", refusal))
		return
	}
	data, err := handle(call)
	if errors.Is(err, errTaken) {
		fail(http.StatusBadRequest, err)
		return
	}
	if err != nil {
		fail(http.StatusInternalServerError, err)
		return
	}
	reply := object{"data": vendor.checkReply(data)}
	if c.Staged[call.params["node"]] != nil && strings.HasSuffix(call.path, "/network") {
		reply["changes"] = "--- /etc/network/interfaces"
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func next(queues map[string][]string, path string) string {
	for suffix, queue := range queues {
		if strings.HasSuffix(path, suffix) && len(queue) > 0 {
			queues[suffix] = queue[1:]
			return queue[0]
		}
	}
	return ""
}

// start begins a task. It is still running when first asked about, and has its effect only when it ends.
func (c *Cluster) start(r request, kind string, effect func() error) (any, error) {
	upid := fmt.Sprintf("UPID:%s:%08X:00000001:00000001:%s:%s:mothership@pve!test:", r.params["node"], len(c.tasks), kind, r.params["vmid"])
	c.tasks[upid] = &task{kind: kind, end: next(c.TaskEnds, r.path), effect: effect}
	return upid, nil
}

func (c *Cluster) taskStatus(r request) (any, error) {
	t := c.tasks[r.params["upid"]]
	if t == nil || !strings.HasPrefix(r.params["upid"], "UPID:"+r.params["node"]+":") {
		return nil, fmt.Errorf("no such task")
	}
	status := object{"upid": r.params["upid"], "id": "", "node": r.params["node"], "pid": 1, "pstart": 1, "starttime": 1, "type": t.kind, "user": "mothership@pve", "status": "running"}
	if !t.polled {
		t.polled = true
		return status, nil
	}
	if t.effect != nil && (t.end == "" || strings.HasPrefix(t.end, "WARNINGS")) {
		if err := t.effect(); err != nil {
			t.end = err.Error()
		}
	}
	if t.effect, status["status"], status["exitstatus"] = nil, "stopped", t.end; t.end == "" {
		status["exitstatus"] = "OK"
	}
	return status, nil
}

func (c *Cluster) nodeRoutes() map[string]handler {
	return map[string]handler{
		"GET /nodes/{node}/tasks/{upid}/status": c.taskStatus,
		"GET /nodes/{node}/network": func(r request) (any, error) {
			if staged := c.Staged[r.params["node"]]; staged != nil {
				return []any{typed(staged)}, nil
			}
			return []any{typed(c.Bridges[r.params["node"]])}, nil
		},
		"PUT /nodes/{node}/network/{iface}": func(r request) (any, error) {
			staged := maps.Clone(c.Bridges[r.params["node"]])
			if maps.Copy(staged, r.params); r.params["cidr"] == "" {
				staged["cidr"], staged["method"] = "", "manual"
			}
			if r.params["cidr6"] == "" {
				staged["method6"] = "manual"
			}
			delete(staged, "node")
			c.Staged[r.params["node"]] = staged
			return nil, nil
		},
		"PUT /nodes/{node}/network": func(r request) (any, error) {
			return c.start(r, "srvreload", func() error {
				if staged := c.Staged[r.params["node"]]; staged != nil {
					c.Bridges[r.params["node"]], c.Staged[r.params["node"]] = staged, nil
				}
				return nil
			})
		},
		"DELETE /nodes/{node}/network": func(r request) (any, error) { delete(c.Staged, r.params["node"]); return nil, nil },
		"GET /nodes/{node}/storage/{storage}/content": func(r request) (any, error) {
			list := []any{}
			for _, volume := range c.Volumes {
				if strings.HasPrefix(volume, r.params["storage"]+":"+r.params["content"]+"/") {
					list = append(list, object{"volid": volume, "format": "raw", "size": 1})
				}
			}
			for vmid, g := range c.Guests {
				if r.params["content"] == "backup" && !g.BackedUp.IsZero() {
					list = append(list, object{"volid": fmt.Sprint("backup/", vmid), "format": "pbs-vm", "size": 1, "vmid": vmid, "ctime": g.BackedUp.Unix()})
				}
			}
			return list, nil
		},
		"POST /nodes/{node}/storage/{storage}/download-url": c.download,
	}
}

// numbers are the fields that Proxmox gives without quotes.
var numbers = strings.Fields("cores template onboot unprivileged guest jobnum enabled strict restricted bridge_vlan_aware")

func typed(fields Fields) object {
	out := object{}
	for key, value := range fields {
		if out[key] = value; slices.Contains(numbers, key) {
			out[key] = json.Number(value)
		}
	}
	return out
}
