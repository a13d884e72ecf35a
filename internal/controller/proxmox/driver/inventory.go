package driver

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"mothership/internal/component/observe"
	"mothership/internal/controller/proxmox/api"
)

// Inventory lists guests, nodes and storage, and with backups what is known of each guest's.
func (d *Driver) Inventory(ctx context.Context, backups bool) (inventory observe.Inventory, err error) {
	if d.cluster, err = d.client.Cluster(ctx); err != nil {
		return inventory, err
	}
	if len(d.cluster.Guests) == 0 {
		if err := d.client.RequireSight(ctx); err != nil {
			return inventory, err
		}
	}
	d.readStatuses(ctx)
	var newest map[int]time.Time
	if backups {
		if newest, err = d.readBackups(ctx); err != nil {
			return inventory, err
		}
	}
	covered := d.coveredGuests()
	inventory = observe.Inventory{Configured: true, Guests: []observe.Guest{}, Storage: []observe.Storage{}}
	for _, vmid := range slices.Sorted(maps.Keys(d.cluster.Guests)) {
		g := d.current(vmid)
		inventory.Guests = append(inventory.Guests, observe.Guest{
			VMID: vmid, Name: g["name"], Node: g["node"], Type: g["type"], Status: g["status"], Template: g.Bool("template"),
			Cores: int(g.Int("maxcpu")), Memory: g.Int("maxmem"), DiskUsed: g.Int("disk"), DiskSize: g.Int("maxdisk"), LastBackup: newest[vmid],
			InBackupJob: covered[vmid],
		})
	}
	for _, n := range d.cluster.Nodes {
		inventory.Nodes = append(inventory.Nodes, observe.Node{Name: n["node"], Online: n["status"] == "online"})
	}
	for _, s := range d.cluster.Storage {
		inventory.Storage = append(inventory.Storage, observe.Storage{
			Name: s["storage"], Node: s["node"], Available: s["status"] == "available", Used: s.Int("disk"), Size: s.Int("maxdisk"),
		})
	}
	return inventory, nil
}

// coveredGuests marks those that any job backs up.
func (d *Driver) coveredGuests() map[int]bool {
	covered := map[int]bool{}
	for _, job := range d.jobs {
		covers := selection(job)
		for vmid, g := range d.cluster.Guests {
			if runsFor(job, g) && (covers(vmid) || job["pool"] != "" && job["pool"] == g["pool"]) {
				covered[vmid] = true
			}
		}
	}
	return covered
}

// readBackups reads the jobs, and returns the time of each guest's newest backup on the storage that any of them writes to.
func (d *Driver) readBackups(ctx context.Context) (newest map[int]time.Time, err error) {
	if d.jobs, err = d.client.List(ctx, backupJobs, nil); err != nil {
		return nil, err
	}
	newest = map[int]time.Time{}
	var group errgroup.Group
	asked := map[string]bool{}
	for _, s := range d.cluster.Storage {
		if s["status"] != "available" || find(d.jobs, "storage", s["storage"]) == nil || s.Bool("shared") && asked[s["storage"]] {
			continue
		}
		asked[s["storage"]] = true
		group.Go(func() error {
			volumes, err := d.client.List(ctx, "/nodes/"+s["node"]+"/storage/"+s["storage"]+"/content", api.Params{"content": "backup"})
			d.mu.Lock()
			defer d.mu.Unlock()
			for _, volume := range volumes {
				if vmid, at := int(volume.Int("vmid")), time.Unix(volume.Int("ctime"), 0); at.After(newest[vmid]) {
					newest[vmid] = at
				}
			}
			return err
		})
	}
	return newest, group.Wait()
}
