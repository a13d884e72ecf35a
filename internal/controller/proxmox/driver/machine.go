package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"mothership/internal/controller/proxmox/pve"
	"mothership/internal/engine"
	"mothership/internal/guest"
)

// A machine is a node of KindGuest.
type machine struct{ guest.Guest }

func (m *machine) identity() guest.Identity { return m.Identity }
func (m *machine) exists(d *Driver) bool    { return d.cluster.Guests[m.VMID] != nil }
func (m *machine) observe(d *Driver, read reader) {
	d.readConfig(read, m.Identity)
}

// edits is what it takes to bring a guest's config to its spec.
type edits struct {
	params           pve.Params
	reasons, blocked []string
	// disk is the one to grow, or "".
	disk          string
	reboot, start bool
}

// edits compares. What needs downtime of a running guest is left in blocked, unless that is allowed.
func (m *machine) edits(options Options, config pve.Fields, running bool) edits {
	allowed := options.AllowDisruption && !isMothership(m.Identity)
	e := edits{params: pve.Params{}}
	set := func(key, value string, disrupts bool, reason string) {
		switch {
		case config[key] == value:
		case disrupts && running && !allowed:
			e.blocked = append(e.blocked, reason)
		default:
			e.params[key], e.reasons, e.reboot = value, append(e.reasons, reason), e.reboot || disrupts && running
		}
	}
	change := func(key, have, want string, disrupts bool) {
		if have != want {
			set(key, want, disrupts, fmt.Sprintf("%s: %s -> %s", key, have, want))
		}
	}
	isVM, nameKey, cores, memory := m.Type == guest.VM, "hostname", config["cores"], config["memory"]
	if isVM { // Proxmox leaves out what is at its default
		nameKey, cores, memory = "name", cmp.Or(cores, "1"), cmp.Or(strings.TrimPrefix(memory, "current="), "512")
	}
	change(nameKey, config[nameKey], m.Name, false)
	change("cores", cores, strconv.Itoa(m.Cores), isVM)
	change("memory", memory, strconv.Itoa(m.Memory), isVM)
	if markedFor(config) != m.Module {
		set("description", strings.TrimSpace(config["description"]+"\n\n"+mark(m.Identity)), false, "it is marked as this module's")
	}
	if have := items(strings.ToLower(config["tags"])); slices.ContainsFunc(m.Tags, func(tag string) bool { return !slices.Contains(have, tag) }) {
		change("tags", config["tags"], strings.Join(slices.Compact(slices.Sorted(slices.Values(append(have, m.Tags...)))), ";"), false)
	}
	for i, nic := range m.NICs {
		key := fmt.Sprint("net", i)
		have := pve.Properties(config[key])
		want, moves := m.editNIC(i, nic, have, options.Create)
		set(key, string(want), moves, fmt.Sprintf("%s: %s -> %s", key, have, want))
	}
	if isVM && m.CloudInit && config["ipconfig0"] == "" && markedFor(config) == m.Module && !running {
		maps.Copy(e.params, m.cloudInit(config))
		e.reasons = append(e.reasons, "cloud-init is set up")
	}
	if disk := bootDisk(config); disk != "" {
		if size, err := units.RAMInBytes(pve.Properties(config[disk]).Get("size")); err == nil && size < m.Disk {
			e.disk, e.reasons = disk, append(e.reasons, fmt.Sprintf("%s: %s -> %s", disk, units.BytesSize(float64(size)), units.BytesSize(float64(m.Disk))))
		}
	}
	if !config.Bool("template") {
		set("onboot", "1", false, "it starts with its node")
		if e.start = !running; e.start {
			e.reasons = append(e.reasons, "state: stopped -> running")
		}
	}
	return e
}

// editNIC keeps the card's address and options. It adds trunks and never drops one, which is the network plan's to do, in its order.
// The card of a new guest is its template's, and gets just the declared trunks.
func (m *machine) editNIC(index int, nic guest.NIC, have pve.Properties, newGuest bool) (want pve.Properties, moves bool) {
	want, macKey := have, "hwaddr"
	if m.Type == guest.VM {
		if want == "" {
			want = "virtio"
		}
		macKey, _, _ = strings.Cut(strings.SplitN(string(want), ",", 2)[0], "=")
	} else if want == "" {
		want = pve.Properties(fmt.Sprintf("name=eth%d,ip=dhcp", index))
	}
	if nic.MAC != "" && !strings.EqualFold(want.Get(macKey), nic.MAC) {
		if want == "virtio" {
			want = "virtio="
		}
		want = want.With(macKey, nic.MAC)
	}
	var tag string // an untagged card has none
	if nic.Tag != 0 {
		tag = strconv.Itoa(nic.Tag)
	}
	want = want.With("bridge", nic.Bridge).With("tag", tag)
	moves = want != have
	if !newGuest && have != "" && carriesEveryVLAN(have) && carriesEveryVLAN(want) {
		return want, moves
	}
	if trunks, added, _ := adjust(have.Get("trunks"), guest.VLANs{Add: nic.Trunks}, ";"); len(added) > 0 {
		want = want.With("trunks", trunks)
	}
	return want, moves
}

// bootDisk names the disk that diskSize is about.
func bootDisk(config pve.Fields) string {
	for _, key := range append(items(pve.Properties(config["boot"]).Get("order")), "rootfs", "scsi0", "virtio0", "sata0") {
		if disk := pve.Properties(config[key]); disk.Get("size") != "" && disk.Get("media") != "cdrom" {
			return key
		}
	}
	return ""
}

func (m *machine) diff(d *Driver) engine.Change {
	if change, blocked := d.obstacle(m.Identity); blocked {
		return change
	}
	if !m.exists(d) {
		return engine.Change{Action: engine.Create, Reasons: []string{fmt.Sprintf("from %s %s", m.ImageType, m.Image)}}
	}
	e := m.edits(d.Options, d.configs[m.VMID], d.cluster.Guests[m.VMID]["status"] == "running")
	if len(e.blocked) > 0 {
		wayOut := fmt.Sprintf("permit it with 'module-manager update %s --allow-disruption'", m.Module)
		if isMothership(m.Identity) {
			wayOut = "the mothership never reboots itself, so make the change in Proxmox"
		}
		d.deferred = append(d.deferred, fmt.Sprintf("DEFERRED: %s needs a reboot for %s; %s", m.Module, strings.Join(e.blocked, ", "), wayOut))
	}
	if e.reboot {
		e.reasons = append(e.reasons, "this reboots it")
	}
	return engine.UpdateFor(e.reasons)
}

// do looks afresh each time, so that a second try neither repeats nor duplicates anything.
func (m *machine) do(ctx context.Context, d *Driver, action engine.Action) (err error) {
	g := Guest{api: d.api, id: m.Identity}
	if action == engine.Create {
		g.path, err = m.create(ctx, d)
	} else {
		g.path = d.path(m.Identity)
	}
	if err != nil {
		return err
	}
	config, err := d.configAt(ctx, g.path)
	if err != nil {
		return err
	}
	running, err := g.Running(ctx)
	if err != nil {
		return err
	}
	e := m.edits(d.Options, config, running)
	if action == engine.Create && m.Type == guest.VM && m.CloudInit && !running { // a clone has its template's keys and address
		maps.Copy(e.params, m.cloudInit(config))
	}
	if len(e.params) > 0 {
		e.params["digest"] = config["digest"]
		err = d.api.Do(ctx, http.MethodPut, g.path+"/config", e.params)
	}
	if err == nil && e.disk != "" { // an absolute size, which is the same when sent twice
		err = d.api.Do(ctx, http.MethodPut, g.path+"/resize", pve.Params{"disk": e.disk, "size": fmt.Sprint(m.Disk>>20, "M")})
	}
	if err == nil && e.reboot {
		err = d.api.Do(ctx, http.MethodPost, g.path+"/status/reboot", nil)
	}
	if err == nil && (e.start || e.reboot) {
		err = g.power(ctx, "start")
	}
	return err
}
