package unifi

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// The collections.
const (
	Devices    = "stat/device"
	Networks   = "rest/networkconf"
	Profiles   = "rest/portconf"
	WLANs      = "rest/wlanconf"
	UserGroups = "rest/usergroup"
	APGroups   = "apgroups"
)

// A Snapshot holds some collections.
type Snapshot map[string][]Record

// Read reads collections, all at once.
func (c *Client) Read(ctx context.Context, paths ...string) (Snapshot, error) {
	var reads errgroup.Group
	lists := make([][]Record, len(paths))
	for i, path := range paths {
		reads.Go(func() (err error) { lists[i], err = c.List(ctx, path); return err })
	}
	err, snapshot := reads.Wait(), Snapshot{}
	for i, path := range paths {
		snapshot[path] = lists[i]
	}
	return snapshot, err
}

// Find returns the first record with a value in a field, or nil.
func Find(records []Record, field, value string) Record {
	if i := slices.IndexFunc(records, func(r Record) bool { return value != "" && r.String(field) == value }); i >= 0 {
		return records[i]
	}
	return nil
}

// Device finds a switch or an access point by its name, else by its address.
func (s Snapshot) Device(name, address string) (Record, error) {
	if d := cmp.Or(Find(s[Devices], "name", name), Find(s[Devices], "ip", address)); d != nil {
		return d, nil
	}
	return nil, fmt.Errorf("the UniFi controller has no device named %q: name it so there, or give its address as managementIp", name)
}
