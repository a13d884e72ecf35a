package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/component"
	"mothership/internal/controller/proxmox/api"
)

// A need is what the token must have for one kind of work.
type need struct {
	purpose, path, privileges string
	// role is the built-in role that has the privileges. Without one, the work is optional.
	role string
	// below accepts the privileges on any path below, such as on one storage.
	below bool
}

var needs = []need{
	{purpose: "read the cluster", path: "/", privileges: "Sys.Audit", role: "PVEAuditor"},
	{
		purpose: "change guests", path: "/vms", role: "PVEVMAdmin",
		privileges: "VM.Allocate VM.Audit VM.Clone VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk VM.Config.HWType " +
			"VM.Config.Memory VM.Config.Network VM.Config.Options VM.PowerMgmt VM.Snapshot",
	},
	{purpose: "use storage", path: "/storage", below: true, privileges: "Datastore.AllocateSpace Datastore.Audit", role: "PVEDatastoreAdmin"},
	{purpose: "connect guests to bridges", path: "/sdn", below: true, privileges: "SDN.Use", role: "PVESDNUser"},
	{purpose: "set up HA", path: "/", privileges: "Sys.Console"},
	{purpose: "change the backup job and bridges", path: "/", privileges: "Sys.Modify"},
	{purpose: "download images", path: "/nodes", below: true, privileges: "Sys.AccessNetwork"},
}

// CheckPrivileges compares the token's privileges with the needs. A lack that only stops optional work is no failure.
func (d *Driver) CheckPrivileges(ctx context.Context) (checks component.Checks, err error) {
	granted, err := d.client.Privileges(ctx)
	if err != nil {
		return nil, err
	}
	for _, n := range needs {
		checks = append(checks, component.ResultOf("proxmox", "the token may "+n.purpose, n.check(granted)))
	}
	return checks, nil
}

func (n need) check(granted api.Privileges) error {
	lacking := slices.DeleteFunc(strings.Fields(n.privileges), func(name string) bool {
		return granted.Has(n.path, name) || n.below && granted.HasBelow(n.path, name)
	})
	if len(lacking) == 0 {
		return nil
	}
	fact := fmt.Sprintf("it lacks %s on %s", strings.Join(lacking, ", "), n.path)
	if n.role == "" {
		return component.Absent(fact + "; add that if the site needs it")
	}
	return errors.New(fact + ": give the role " + n.role + " there to the token itself, and to its user")
}
