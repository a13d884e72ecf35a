package guest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/site/zones"
)

// The services that make a module a guest, and those that add to one.
const (
	ServiceVM     = "cluster:vm"
	ServiceLXC    = "cluster:lxc"
	ServiceHA     = "cluster:ha"
	ServiceBackup = "backup:vm"
)

// IdentityOf says which guest a module has.
func IdentityOf(m module.Module) (Identity, error) {
	id := Identity{Module: m.Name, VMID: m.VMID(), Name: m.GuestName(), Type: VM}
	if slices.Contains(m.Dependencies(), ServiceLXC) {
		id.Type = Container
	}
	if id.VMID < 100 {
		return id, fmt.Errorf("%s: vmid: must be a free id of 100 or more", module.File(m.Name))
	}
	return id, nil
}

// Of reads a module's guest, with the defaults of existing sites. all is empty on a site without zones.
func Of(m module.Module, all zones.Zones) (Guest, error) {
	id, err := IdentityOf(m)
	if err != nil {
		return Guest{}, err
	}
	var found finding.List
	f, file := m.Fields, module.File(m.Name)
	text := func(key, fallback string) string { return cmp.Or(strings.TrimSpace(f.String(key)), fallback) }
	number := func(key string, fallback int) int {
		if text(key, "") != "" && f.Int(key, 0) < 1 {
			found.Errorf(file, key, "%q is not a whole number of 1 or more", f.String(key))
		}
		return f.Int(key, fallback)
	}
	g := Guest{
		Identity: id, Node: text("node", ""), Cores: number("cores", 2), Memory: number("memory", 4096), Storage: text("storage", "tanka1"),
		Tags: strings.FieldsFunc(strings.ToLower(text("vmtag", "TAPPaaS")), IsSeparator), ImageType: strings.ToLower(text("imageType", "clone")),
		Image: text("image", ""), ImageLocation: text("imageLocation", ""), CloudInit: f.Bool("cloudInit", true),
		BIOS: text("bios", "ovmf"), OSType: text("ostype", "l26"), CPU: text("cputype", "host"),
	}
	if g.Disk, err = units.RAMInBytes(text("diskSize", "8G")); err != nil || g.Disk < 1<<20 {
		found.Errorf(file, "diskSize", "%q is not a size such as 32G", f.String("diskSize"))
	}
	g.NICs = []NIC{nicOf(m, 0, all, &found)}
	if !strings.EqualFold(text("bridge1", "NONE"), "NONE") {
		g.NICs = append(g.NICs, nicOf(m, 1, all, &found))
	}
	return g, found.Err()
}

func nicOf(m module.Module, card int, all zones.Zones, found *finding.List) NIC {
	field := func(key string) string { return strings.TrimSpace(m.Fields.String(fmt.Sprint(key, card))) }
	vlan := func(key, name string) int {
		zone, known := all.Find(name)
		if !zone.Live() && (known || name != zones.Management) {
			others := slices.DeleteFunc(all.Names(), func(other string) bool { return other == name })
			found.Errorf(module.File(m.Name), fmt.Sprint(key, card), "there is no live zone %q in %s%s", name, zones.File, finding.Suggest(name, others))
		}
		return zone.VLAN()
	}
	nic := NIC{Bridge: cmp.Or(field("bridge"), "lan"), MAC: strings.ToUpper(field("mac")), Tag: vlan("zone", m.Zone(card))}
	switch strings.ToUpper(field("trunks")) {
	case "NONE":
	case "ALL", "*":
		nic.Trunks = all.VLANs()
	default:
		for _, name := range strings.FieldsFunc(field("trunks"), IsSeparator) {
			if zone, known := all.Find(name); !known || zone.Live() { // one that is switched off is only left out
				nic.Trunks = append(nic.Trunks, vlan("trunks", name))
			}
		}
	}
	nic.Trunks = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(nic.Trunks))), func(tag int) bool { return tag == 0 })
	return nic
}

// IsSeparator reports whether a character parts the items of a list, in a module's field or in Proxmox.
func IsSeparator(r rune) bool { return r == ';' || r == ',' || r == ' ' }

// HAOf reads a module's wishes for high availability.
func HAOf(m module.Module) (HA, error) {
	id, err := IdentityOf(m)
	ha := HA{Identity: id, Node: m.Fields.String("node"), Standby: m.Fields.String("HANode"), Schedule: cmp.Or(m.Fields.String("replicationSchedule"), "*/15")}
	if ha.Standby != "" && ha.Standby == ha.Node {
		err = fmt.Errorf("%s: HANode: must be another node than %q", module.File(m.Name), ha.Node)
	}
	return ha, err
}

// BackupOf reads a module's membership of the backup job, and whether it wants it.
func BackupOf(m module.Module) (b Backup, wanted bool, err error) {
	b.Identity, err = IdentityOf(m)
	b.Storage = cmp.Or(m.Fields.String("pbsStorageName"), "tappaas_backup")
	return b, m.Fields.Object("backup").Bool("enabled", true), err
}
