package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"mothership/internal/device/unifi"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network/equipment"
	"mothership/internal/site/local"
)

// A controller is UniFi's, with what all its switches are read from.
type controller struct {
	*unifi.Client
	snapshot unifi.Snapshot
}

func (c *controller) refresh(ctx context.Context) (err error) {
	c.snapshot, err = c.Read(ctx, unifi.Devices, unifi.Networks, unifi.Profiles)
	return err
}

// openUniFi returns a function that logs in and reads the controller, once, when a switch first needs it.
func openUniFi(ctx context.Context, env local.Env) func() (*controller, error) {
	return sync.OnceValues(func() (*controller, error) {
		client, err := unifi.New(env)
		if err != nil {
			return nil, err
		}
		c := &controller{Client: client}
		return c, c.refresh(ctx)
	})
}

type unifiSwitch struct {
	name string
	spec equipment.Switch
	open func() (*controller, error)
}

func (s *unifiSwitch) device(c *controller) (unifi.Record, error) {
	d, err := c.snapshot.Device(s.name, s.spec.Address)
	if d.Int("state", 1) == 0 { // the controller would take the change, and the switch would not have it
		return nil, fmt.Errorf("the UniFi controller has lost contact with %s", s.name)
	}
	return d, err
}

// taggedOn lists the ids of the networks that a port's settings carry tagged.
func taggedOn(port unifi.Record, networks map[int]string) (ids []string) {
	mode := cmp.Or(port.String("tagged_vlan_mgmt"), port.String("forward"), "auto")
	for tag, id := range networks {
		switch {
		case tag == 0 || id == port.String("native_networkconf_id"):
		case mode == "auto" || mode == "all",
			mode == "custom" && !slices.Contains(port.Strings(unifi.Excluded), id),
			mode == "customize" && slices.Contains(port.Strings("tagged_networkconf_ids"), id):
			ids = append(ids, id)
		}
	}
	return ids
}

func (s *unifiSwitch) read(context.Context) (map[string]carried, string, error) {
	c, err := s.open()
	if err != nil {
		return nil, "", err
	}
	d, err := s.device(c)
	ports, networks, tags := map[string]carried{}, c.snapshot.VLANs(), map[string]int{}
	for tag, id := range networks {
		tags[id] = tag
	}
	for _, row := range d.Objects("port_table") {
		name, live := row.String("port_idx"), carried{uplink: row.Bool("is_uplink", false)}
		port := unifi.Find(d.Objects("port_overrides"), "port_idx", name)
		if profile := unifi.Find(c.snapshot[unifi.Profiles], "_id", port.String("portconf_id")); profile != nil {
			port, live.fixed = profile, fmt.Sprintf("follows the profile %q: change that, or take it off the port", profile.String("name"))
		}
		for _, id := range taggedOn(port, networks) {
			live.tagged = append(live.tagged, tags[id])
		}
		slices.Sort(live.tagged)
		live.untagged = tags[port.String("native_networkconf_id")]
		if live.fixed != "" && slices.Contains([]string{"auto", "all"}, cmp.Or(port.String("tagged_vlan_mgmt"), port.String("forward"))) {
			live.allows = true
		}
		ports[name] = live
	}
	return ports, "", err
}

func (s *unifiSwitch) write(ctx context.Context, edits []edit) error {
	c, _ := s.open() // it has been read
	var tags []int
	for _, e := range edits {
		tags = append(append(tags, e.add...), e.VLAN)
	}
	networks, err := c.AddNetworks(ctx, s.spec.Zones, tags...)
	if err == nil {
		err = c.refresh(ctx) // the list is replaced whole, so it must be fresh
	}
	if err != nil {
		return err
	}
	d, err := s.device(c)
	if err != nil {
		return err
	}
	before := d.Clone()
	for _, e := range edits {
		port := unifi.Find(d.Objects("port_overrides"), "port_idx", e.Name)
		isNew := port == nil
		if isNew {
			index, _ := strconv.Atoi(e.Name)
			port = jsondoc.New("port_idx", index)
		}
		if port.String("portconf_id") == "" && setPort(port, e, networks) && isNew {
			d.Set("port_overrides", append(d.Array("port_overrides"), port))
		}
	}
	if jsondoc.Equal(before, d) { // trunks that allow all have the new networks already
		return nil
	}
	if err := c.SavePorts(ctx, d); err != nil {
		return err
	}
	return c.refresh(ctx)
}

// setPort changes a port's override, and reports whether it had to.
func setPort(port unifi.Record, e edit, networks map[int]string) bool {
	if e.Access {
		port.Set("native_networkconf_id", networks[e.VLAN])
		port.Set("forward", "native")
		port.Set("tagged_vlan_mgmt", "block_all")
		return true
	}
	have, changed := taggedOn(port, networks), false
	var excluded []string
	for tag, id := range networks {
		if tag == 0 || id == port.String("native_networkconf_id") {
			continue
		}
		wanted := slices.Contains(e.add, tag) || slices.Contains(have, id) && !slices.Contains(e.drop, tag)
		if changed = changed || wanted != slices.Contains(have, id); !wanted {
			excluded = append(excluded, id)
		}
	}
	if changed {
		port.Set("native_networkconf_id", cmp.Or(port.String("native_networkconf_id"), networks[0]))
		port.Set("forward", "customize")
		port.Set("tagged_vlan_mgmt", "custom")
		unifi.SetStrings(port, unifi.Excluded, excluded)
	}
	return changed
}
