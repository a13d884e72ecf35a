package cluster

import (
	"context"
	"fmt"
	"syscall"

	"mothership/internal/component/process"
	"mothership/internal/host"
)

// Disk returns the space on the file system of this machine that holds path. Reserved blocks count as neither used nor there.
func Disk(path string) (used, size int64, err error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(path, &stat); err != nil {
		return 0, 0, fmt.Errorf("%s: %w", path, err)
	}
	used = int64(stat.Blocks-stat.Bfree) * stat.Bsize
	return used, used + int64(stat.Bavail)*stat.Bsize, nil
}

// AllWorkloads lists the containers of every topology. A machine without podman-controller has none.
func AllWorkloads(ctx context.Context, h host.Host) (WorkloadList, error) {
	if _, err := process.Find("podman-controller"); err != nil {
		return WorkloadList{}, nil
	}
	return Workloads(ctx, h, "")
}

// Trouble says in a few words what is wrong with a troubled workload.
func (w Workload) Trouble() string {
	if w.Fault == nil || w.Fault.Recovered {
		return w.State
	}
	return fmt.Sprintf("%s, %s (%s)", w.State, w.Fault.Reason, w.Fault.Class)
}

// ByVMID indexes the guests.
func (inventory Inventory) ByVMID() map[int]Guest {
	guests := make(map[int]Guest, len(inventory.Guests))
	for _, guest := range inventory.Guests {
		guests[guest.VMID] = guest
	}
	return guests
}
