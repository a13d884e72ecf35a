// Package equipment reads the site's switches and access points, and compiles what the zones ask of them
// into nodes for switch-controller and ap-controller.
package equipment

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/site/zones"
)

// The two files. The actual one lists the switches, and what is confirmed on devices that are set by hand. The desired one declares the SSIDs.
const (
	ActualFile  = "switch-configuration-actual.json"
	DesiredFile = "switch-configuration-desired.json"
)

// Lock names the lock of every apply to switches and access points.
const Lock = "equipment"

// The sections of the files.
const (
	Controllers  = "controllers"
	Switches     = "switches"
	AccessPoints = "accessPoints"
)

// The vendors that are set through an API. Any other is set by hand.
const (
	UniFi    = "unifi"
	MikroTik = "mikrotik"
	ByHand   = "manual"
)

// PortTypes lists the types that make a port ours. A device's port is in one zone, and the others carry all.
var PortTypes = []string{"node", "switch", "ap", "uplink", "device"}

// Securities lists the kinds of SSID.
var Securities = []string{"wpa2-personal", "wpa3-personal", "open", "wpa2-enterprise", "wpa3-enterprise"}

// An Inventory is both files. One that is absent is empty.
type Inventory struct{ Actual, Desired *jsondoc.Object }

// Read reads the inventory.
func Read(root site.Root) (Inventory, error) {
	var failures []error
	read := func(name string) *jsondoc.Object {
		doc, err := jsondoc.Read(root.Path(name))
		if !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
		return doc
	}
	inventory := Inventory{read(ActualFile), read(DesiredFile)}
	return inventory, errors.Join(failures...)
}

// An Entry is a controller, switch, port, access point or SSID.
type Entry struct {
	Name string
	*jsondoc.Object
}

// Entries lists those in one section of a file or of another entry.
func Entries(parent *jsondoc.Object, section string) (entries []Entry) {
	for name, value := range parent.Object(section).All() {
		if fields, ok := value.(*jsondoc.Object); ok {
			entries = append(entries, Entry{name, fields})
		}
	}
	return entries
}

// Word reads a field in which letter case does not count.
func (e Entry) Word(key string) string { return strings.ToLower(strings.TrimSpace(e.String(key))) }

// Vendor is UniFi, MikroTik or ByHand.
func (e Entry) Vendor() string {
	if vendor := e.Word("vendor"); e.Word("managed") != ByHand && (vendor == UniFi || vendor == MikroTik) {
		return vendor
	}
	return ByHand
}

// Address is where the device is managed: a host, or a URL.
func (e Entry) Address() string { return strings.TrimSpace(e.String("managementIp")) }

// URL is the device's address as one.
func URL(address string) string {
	if address == "" || strings.Contains(address, "://") {
		return address
	}
	return "https://" + address
}

// UniFiURL is that of the inventory's UniFi controller, or "".
func (in Inventory) UniFiURL() (url string) {
	for _, controller := range Entries(in.Actual, Controllers) {
		if controller.Vendor() == UniFi {
			url = cmp.Or(url, URL(controller.Address()))
		}
	}
	return url
}

const noVLAN = "zone %q has no VLAN, so its clients would be in %q"

// Check compares the inventory with the zones.
func (in Inventory) Check(root site.Root, all zones.Zones) (found finding.List) {
	for _, s := range Entries(in.Actual, Switches) {
		if s.Vendor() == MikroTik && s.Address() == "" {
			found.Errorf(root.Path(ActualFile), Switches+"."+s.Name+".managementIp", "is missing: give the switch's address")
		}
		for _, port := range Entries(s.Object, "ports") {
			field, kind := Switches+"."+s.Name+".ports."+port.Name, port.Word("type")
			if z, _ := all.Find(port.String("zone")); kind == "device" && !z.Live() {
				found.Warnf(root.Path(ActualFile), field+".zone", "%q is not a live zone, so the port is left as it is", port.String("zone"))
			} else if kind == "device" && !z.IsType("WAN") && all.SharesManagementLink(z) {
				found.Errorf(root.Path(ActualFile), field+".zone", noVLAN, z.Name, zones.Management)
			} else if kind != "" && !slices.Contains(append([]string{"wan", "unused", "unknown"}, PortTypes...), kind) {
				found.Errorf(root.Path(ActualFile), field+".type", "%q is not one of %s", kind, strings.Join(PortTypes, ", "))
			}
		}
	}
	for _, ap := range Entries(in.Desired, AccessPoints) {
		if name := ap.String("uplinkSwitch"); name != "" && !in.Actual.Object(Switches).Has(name) {
			found.Warnf(root.Path(DesiredFile), AccessPoints+"."+ap.Name+".uplinkSwitch", "no switch %q, so nothing brings the VLANs to it", name)
		}
	}
	_, problems := in.networks(root.Path(DesiredFile), all)
	return append(found, problems...)
}
