package unifi

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/files/jsondoc"
)

// VLANs maps the tags of the local networks to their ids. The default network has the tag 0.
func (s Snapshot) VLANs() map[int]string {
	ids := map[int]string{}
	for _, network := range slices.Backward(s[Networks]) {
		if slices.Contains([]string{"corporate", "guest", "vlan-only"}, network.String("purpose")) {
			ids[TagOf(network)] = network.String("_id")
		}
	}
	return ids
}

// TagOf is a network's VLAN.
func TagOf(network Record) int {
	if !network.Bool("vlan_enabled", false) {
		return 0
	}
	return network.Int("vlan", 0)
}

// Excluded is the field in which a custom trunk lists what it does not carry.
const Excluded = "excluded_networkconf_ids"

// VLANOnly is a new network that UniFi only carries, and does not route.
func VLANOnly(name string, tag int) map[string]any {
	return map[string]any{"name": name, "purpose": "vlan-only", "vlan_enabled": true, "vlan": tag, "enabled": true, "networkgroup": "LAN"}
}

// AddNetworks makes the VLAN-only networks that are missing, and returns the ids of all by tag.
//
// A custom trunk carries whatever it does not exclude. Each is made to exclude the new networks, so it carries what it did before.
func (c *Client) AddNetworks(ctx context.Context, names map[int]string, tags ...int) (map[int]string, error) {
	before, err := c.Read(ctx, Networks)
	known := before.VLANs()
	missing := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(tags))), func(tag int) bool { return known[tag] != "" || tag == 0 })
	if err != nil || len(missing) == 0 {
		return known, err
	}
	for _, tag := range missing {
		name := names[tag]
		if Find(before[Networks], "name", name) != nil { // as after a zone changed its tag
			name = fmt.Sprint(name, "-", tag)
		}
		if err = c.Save(ctx, Networks, "", VLANOnly(name, tag)); err != nil {
			break
		}
	}
	ctx = context.WithoutCancel(ctx)
	after, unread := c.Read(ctx, Networks, Devices, Profiles)
	var added []string
	for tag, id := range after.VLANs() {
		if slices.Contains(missing, tag) {
			added = append(added, id)
		}
	}
	if unsafe := errors.Join(unread, c.exclude(ctx, after, added)); unsafe != nil { // the next run starts afresh
		for _, id := range added {
			unsafe = errors.Join(unsafe, c.Delete(ctx, Networks, id))
		}
		return nil, errors.Join(err, unsafe)
	}
	return after.VLANs(), err
}

func (c *Client) exclude(ctx context.Context, s Snapshot, ids []string) (err error) {
	extend := func(port Record) bool {
		custom := len(ids) > 0 && port.String("tagged_vlan_mgmt") == "custom"
		if custom {
			SetStrings(port, Excluded, append(port.Strings(Excluded), ids...))
		}
		return custom
	}
	for _, profile := range s[Profiles] {
		if extend(profile) {
			err = errors.Join(err, c.Save(ctx, Profiles, profile.String("_id"), jsondoc.New(Excluded, profile.Get(Excluded))))
		}
	}
	for _, d := range s[Devices] {
		changed := false
		for _, override := range d.Objects("port_overrides") {
			changed = extend(override) || changed
		}
		if changed {
			err = errors.Join(err, c.SavePorts(ctx, d))
		}
	}
	return err
}

// SetStrings writes a list of ids into a record.
func SetStrings(r Record, field string, values []string) {
	r.Set(field, jsondoc.List(slices.Compact(slices.Sorted(slices.Values(values)))))
}

// SavePorts writes a device's whole list of overrides.
func (c *Client) SavePorts(ctx context.Context, d Record) error {
	return c.Save(ctx, "rest/device", d.String("_id"), jsondoc.New("port_overrides", d.Get("port_overrides")))
}
