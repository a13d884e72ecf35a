package network

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mothership/internal/device/unifi"
	"mothership/internal/identity"
	"mothership/internal/module"
	"mothership/internal/network/equipment"
	"mothership/internal/site/settings"
	"mothership/internal/site/zones"
)

// A place is where the mothership or a device is on the network.
type place struct {
	what    string
	zone    string
	address netip.Addr
	port    int
	// unknown says why the place is not known, so that it may be in any zone.
	unknown error
}

// at is a place with an address.
func (n *Network) at(p place, address netip.Addr) place {
	z, _ := n.Zones.Containing(address.Unmap())
	p.address, p.zone = address.Unmap(), z.Name
	return p
}

// zoneNamedIn is the zone, present or past, of a name such as unifi.mgmt.internal, or "".
func (n *Network) zoneNamedIn(host string) string {
	names := n.Zones.Names()
	for _, old := range n.record.Segments {
		names = append(names, old.Zone)
	}
	for _, name := range names {
		if zones.NamesZone(strings.TrimSuffix(host, "."), name) {
			return name
		}
	}
	return ""
}

// placesOf finds a device by the zone in its name, else by its addresses.
func (n *Network) placesOf(ctx context.Context, what, address string) (places []place) {
	u, err := url.Parse(equipment.URL(address))
	if err != nil {
		return []place{{what: what, unknown: errors.New("its address is no URL")}}
	}
	p := place{what: what + " at " + u.Hostname(), zone: n.zoneNamedIn(u.Hostname())}
	if p.port, _ = strconv.Atoi(cmp.Or(u.Port(), "443")); p.zone != "" {
		return []place{p}
	}
	if literal, err := netip.ParseAddr(u.Hostname()); err == nil && literal.IsLoopback() {
		return nil
	}
	var addresses []netip.Addr
	if addresses, p.unknown = net.DefaultResolver.LookupNetIP(ctx, "ip4", u.Hostname()); p.unknown != nil {
		return []place{p}
	}
	for _, address := range addresses {
		places = append(places, n.at(p, address))
	}
	return places
}

// findDevices places every device that has an address, all at once.
func (n *Network) findDevices(ctx context.Context, s settings.Settings) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var lookups sync.WaitGroup
	var mu sync.Mutex
	find := func(what, address string) {
		if address == "" {
			return
		}
		lookups.Go(func() {
			places := n.placesOf(ctx, what, address)
			mu.Lock()
			defer mu.Unlock()
			n.devices = append(n.devices, places...)
		})
	}
	login, err := identity.ReadLogin(s.Authentik)
	if err != nil && login.URL == "" {
		n.devices = append(n.devices, place{what: "Authentik", unknown: err})
	}
	s.UniFi.URL, s.Authentik.URL = unifi.URL(s.UniFi), login.URL
	for name, d := range map[string]settings.Device{"the firewall": s.OPNsense, "Proxmox": s.Proxmox, "the UniFi controller": s.UniFi, "Authentik": s.Authentik} {
		for _, address := range append([]string{d.URL}, d.FallbackURLs...) {
			find(name, address)
		}
	}
	for _, e := range slices.Concat(equipment.Entries(n.Inventory.Actual, equipment.Controllers), equipment.Entries(n.Inventory.Actual, equipment.Switches), equipment.Entries(n.Inventory.Desired, equipment.AccessPoints)) {
		if e.Vendor() != equipment.ByHand {
			find(e.Name, e.Address())
		}
	}
	lookups.Wait()
	slices.SortStableFunc(n.devices, func(a, b place) int { return cmp.Compare(a.what, b.what) })
}

// home is the mothership's zone by its module's word.
func (n *Network) home() place {
	var own module.Module // without one, it is where a module is by default
	if i := slices.IndexFunc(n.Modules, func(m module.Module) bool { return m.Name == module.ControlPlane }); i >= 0 {
		own = n.Modules[i]
	}
	return place{what: "the mothership", zone: own.Zone(0)}
}

// own lists this machine's addresses, and the subnets that it reaches without the firewall.
func (n *Network) own() (places []place, near []netip.Prefix) {
	addresses, _ := net.InterfaceAddrs() // without them, the module's zone still counts
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
			places, near = append(places, n.at(place{what: "the mothership at " + prefix.Addr().String()}, prefix.Addr())), append(near, prefix)
		}
	}
	return places, near
}
