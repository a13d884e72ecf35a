// Package guest compiles what modules and zones ask of Proxmox into nodes for proxmox-controller.
package guest

import (
	"fmt"
	"strconv"

	"mothership/internal/engine"
)

// The kinds of node.
const (
	KindGuest  = "guest"
	KindHA     = "ha"
	KindBackup = "backup"
	KindTrunk  = "trunk"
	KindBridge = "bridge"
)

// The types of guest, as Proxmox names them.
const (
	VM        = "qemu"
	Container = "lxc"
)

// An Identity says which guest a module has. Every spec about a guest starts with it, since an id alone may be someone else's.
type Identity struct {
	Module string `json:"module"`
	VMID   int    `json:"vmid"`
	Name   string `json:"name"`
	Type   string `json:"type"`
}

// A Guest is the spec of a virtual machine or a system container.
type Guest struct {
	Identity
	Node    string   `json:"node,omitempty"`
	Cores   int      `json:"cores"`
	Memory  int      `json:"memory"` // MiB
	Disk    int64    `json:"disk"`   // bytes
	Storage string   `json:"storage"`
	Tags    []string `json:"tags"`
	NICs    []NIC    `json:"nics"`

	// The rest counts only when it is made.
	ImageType     string `json:"imageType"`
	Image         string `json:"image"`
	ImageLocation string `json:"imageLocation,omitempty"`
	CloudInit     bool   `json:"cloudInit"`
	BIOS          string `json:"bios"`
	OSType        string `json:"osType"`
	CPU           string `json:"cpu"`
}

// A NIC is one network card. Tag 0 is untagged.
type NIC struct {
	Bridge string `json:"bridge"`
	MAC    string `json:"mac,omitempty"`
	Tag    int    `json:"tag"`
	Trunks []int  `json:"trunks,omitempty"`
}

// HA keeps a replica of a guest on a second node, and restarts it there if its own fails.
type HA struct {
	Identity
	Node     string `json:"node,omitempty"`
	Standby  string `json:"standby,omitempty"` // "" is the first other node
	Schedule string `json:"schedule"`
}

// Backup is a guest's membership of the site's backup job.
type Backup struct {
	Identity
	Storage string `json:"storage"`
}

// VLANs says what a link must carry, and what it must not. Any other VLAN on it is left alone,
// so that a first pass can add and a second one drop.
type VLANs struct {
	Add  []int `json:"add"`
	Drop []int `json:"drop,omitempty"`
}

// A Trunk is the tagged VLANs of a guest's network card.
type Trunk struct {
	Identity
	NIC int `json:"nic"`
	VLANs
}

// A Bridge is the VLANs of one bridge of one node.
type Bridge struct {
	Node string `json:"node"`
	Name string `json:"name"`
	VLANs
}

// node makes a node. A guest's own nodes are named by its id, which is what Proxmox knows it by.
func (id Identity) node(kind, suffix string, spec any) engine.Node {
	node := engine.NewNode(kind, id.Label()+suffix, spec)
	node.ID, node.Owner = kind+"/"+id.Module+suffix, id.Module
	return node
}

// Label names the guest in a plan.
func (id Identity) Label() string { return id.Name + "/" + strconv.Itoa(id.VMID) }

// AsNode is the spec's node in a graph.
func (g Guest) AsNode() engine.Node { return g.node(KindGuest, "", g) }

// AsNode is the spec's node in a graph.
func (h HA) AsNode() engine.Node { return h.node(KindHA, "", h) }

// AsNode is the spec's node in a graph.
func (b Backup) AsNode() engine.Node { return b.node(KindBackup, "", b) }

// AsNode is the spec's node in a graph.
func (t Trunk) AsNode() engine.Node { return t.node(KindTrunk, fmt.Sprint("/net", t.NIC), t) }

// AsNode is the spec's node in a graph.
func (b Bridge) AsNode() engine.Node {
	return engine.NewNode(KindBridge, b.Node+"/"+b.Name, b)
}
