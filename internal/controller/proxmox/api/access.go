package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"mothership/internal/device/https"
	"mothership/internal/engine"
)

// Privileges are the token's own, by path and name. A value only says whether the privilege is inherited by the paths below.
type Privileges map[string]Fields

// Privileges reads what the token may do.
func (c *Client) Privileges(ctx context.Context) (p Privileges, err error) {
	err = c.Get(ctx, "/access/permissions", nil, &p)
	return p, err
}

// Has reports whether the token has a privilege on a path.
func (p Privileges) Has(path, name string) bool { return p[path][name] != "" }

// HasBelow reports whether the token has a privilege on any path below this one.
func (p Privileges) HasBelow(parent, name string) bool {
	for path := range p {
		if strings.HasPrefix(path, parent+"/") && p.Has(path, name) {
			return true
		}
	}
	return false
}

func blind(what string) error {
	return engine.PermanentFault("login-refused", fmt.Errorf(
		"proxmox hides %s from the token: give the token itself the role PVEVMAdmin on /vms, since it does not inherit its user's privileges", what))
}

// RequireSight fails if the token may see no guest at all. Proxmox then gives an empty list, and no error.
func (c *Client) RequireSight(ctx context.Context) error {
	privileges, err := c.Privileges(ctx)
	if err != nil {
		return err
	}
	for path := range privileges {
		if privileges.Has(path, "VM.Audit") {
			return nil
		}
	}
	return blind("every guest")
}

// RequireAbsent fails if a guest that is not listed exists all the same. Any token may ask whether an id is free.
func (c *Client) RequireAbsent(ctx context.Context, vmid int) error {
	err := c.Get(ctx, "/cluster/nextid", Params{"vmid": strconv.Itoa(vmid)}, new(json.Number))
	if https.Status(err) == http.StatusBadRequest {
		return blind(fmt.Sprint("guest ", vmid))
	}
	return err
}
