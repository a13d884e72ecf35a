package observe

import (
	"context"
	"time"

	"mothership/internal/component/process"
	"mothership/internal/component/program"
	"mothership/internal/site/local"
)

// Unknown is the status of a guest whose node is down. Only its id and node are known then.
const Unknown = "unknown"

// A Guest is a virtual machine or a system container.
type Guest struct {
	VMID   int    `json:"vmid"`
	Name   string `json:"name"`
	Node   string `json:"node"`
	Type   string `json:"type"`   // qemu or lxc
	Status string `json:"status"` // running, stopped, or unknown while its node is down
	// Template says that it is only cloned, and never runs.
	Template bool  `json:"template,omitempty"`
	Cores    int   `json:"cores"`
	Memory   int64 `json:"memory"` // in bytes, as are the sizes below
	// DiskUsed is 0 for a virtual machine, whose file systems Proxmox cannot see.
	DiskUsed int64 `json:"diskUsed"`
	DiskSize int64 `json:"diskSize"`
	// InBackupJob says that an enabled job covers it. LastBackup is zero if no backup of it was found.
	InBackupJob bool      `json:"inBackupJob"`
	LastBackup  time.Time `json:"lastBackup,omitzero"`
}

// A Node is one machine of the Proxmox cluster.
type Node struct {
	Name   string `json:"name"`
	Online bool   `json:"online"`
}

// A Storage is one pool on one node.
type Storage struct {
	Name      string `json:"name"`
	Node      string `json:"node"`
	Available bool   `json:"available"`
	Used      int64  `json:"used"`
	Size      int64  `json:"size"`
}

// Inventory is what Proxmox has.
type Inventory struct {
	// Configured is false, and the rest empty, on a site without Proxmox.
	Configured bool      `json:"configured"`
	Guests     []Guest   `json:"guests"`
	Nodes      []Node    `json:"nodes"`
	Storage    []Storage `json:"storage"`
}

// ByVMID indexes the guests.
func (inventory Inventory) ByVMID() map[int]Guest {
	guests := make(map[int]Guest, len(inventory.Guests))
	for _, guest := range inventory.Guests {
		guests[guest.VMID] = guest
	}
	return guests
}

// Proxmox reads the inventory. Without backups it leaves out InBackupJob and LastBackup, which take further requests.
func Proxmox(ctx context.Context, env local.Env, backups bool) (inventory Inventory, err error) {
	if env.Settings.Proxmox.URL == "" {
		return inventory, nil
	}
	path, err := program.Find("proxmox-controller")
	if err != nil {
		return inventory, err
	}
	args := []string{"inventory", "--json"}
	if backups {
		args = append(args, "--backups")
	}
	err = process.Ask(ctx, env, process.Call{Path: path, Args: args}, &inventory)
	return inventory, err
}
