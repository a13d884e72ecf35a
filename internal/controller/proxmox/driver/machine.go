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

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/engine"
	"mothership/internal/guest"
)

// A machine is a node of KindGuest.
type machine struct {
	guest.Guest
	// justMade says that this pass has made the guest.
	justMade bool
}

func (m *machine) identity() guest.Identity { return m.Identity }
func (m *machine) exists(d *Driver) bool    { return d.cluster.Guests[m.VMID] != nil }
func (m *machine) observe(d *Driver, read reader) {
	d.readConfig(read, m.Identity)
	d.readStatus(read, d.cluster.Guests[m.VMID])
}

// edits is what it takes to bring a guest's config to its spec.
type edits struct {
	params api.Params
	// deferred holds the changes that wait, since they need a reboot that is not allowed.
	changes, deferred []engine.Change
	// disk is the one to grow, or "".
	disk          string
	reboot, start bool

	config             api.Fields
	running, mayReboot bool
}

// set writes a key of the config, if that is needed and allowed.
func (e *edits) set(key, value string, change engine.Change) {
	reboots := change.Effect == engine.Interrupts && e.running
	switch {
	case e.config[key] == value:
	case reboots && !e.mayReboot:
		e.deferred = append(e.deferred, change)
	default:
		e.params[key] = value
		e.changes = append(e.changes, change)
		e.reboot = e.reboot || reboots
	}
}

// update is set for a key whose present value is have.
func (e *edits) update(effect engine.Effect, key, have, want string) {
	if have != want {
		e.set(key, want, engine.Set(effect, key, have, want))
	}
}

// edits compares the guest's config with its spec.
func (m *machine) edits(options Options, config api.Fields, running bool) *edits {
	e := &edits{params: api.Params{}, config: config, running: running, mayReboot: options.AllowDisruption && !isMothership(m.Identity)}
	m.editSize(e)
	m.editLabels(e)
	// An install that was cut short leaves a guest of ours that has never been set to start, or not to start, with its node.
	isNew := m.justMade || options.Create && markedFor(config) == m.Module && config["onboot"] == "" && !running
	for i, nic := range m.NICs {
		key, effect := fmt.Sprint("net", i), engine.Harmless
		want, moves := m.editNIC(i, nic, api.Properties(config[key]), isNew)
		if moves {
			effect = engine.Interrupts
		}
		e.update(effect, key, config[key], string(want))
	}
	if m.Type == guest.VM && m.CloudInit && config["ipconfig0"] == "" && markedFor(config) == m.Module && !running {
		maps.Copy(e.params, m.cloudInit(config))
		e.changes = append(e.changes, engine.Describe(engine.Harmless, "cloud-init is set up"))
	}
	if config.Bool("template") {
		return e
	}
	e.set("onboot", "1", engine.Describe(engine.Harmless, "it starts with its node"))
	if !running {
		e.start = true
		e.changes = append(e.changes, engine.Set(engine.Harmless, "state", "stopped", "running"))
	}
	return e
}

func (m *machine) editSize(e *edits) {
	effect, cores, memory := engine.Harmless, e.config["cores"], e.config["memory"]
	if m.Type == guest.VM { // Proxmox leaves out what is at its default
		effect, cores, memory = engine.Interrupts, cmp.Or(cores, "1"), cmp.Or(strings.TrimPrefix(memory, "current="), "512")
	}
	e.update(effect, "cores", cores, strconv.Itoa(m.Cores))
	e.update(effect, "memory", memory, strconv.Itoa(m.Memory))
	disk := bootDisk(e.config)
	if size, err := units.RAMInBytes(api.Properties(e.config[disk]).Get("size")); err == nil && size < m.Disk {
		e.disk = disk
		e.changes = append(e.changes, engine.Set(engine.Harmless, disk, units.BytesSize(float64(size)), units.BytesSize(float64(m.Disk))))
	}
}

func (m *machine) editLabels(e *edits) {
	nameKey := "hostname"
	if m.Type == guest.VM {
		nameKey = "name"
	}
	e.update(engine.Harmless, nameKey, e.config[nameKey], m.Name)
	if markedFor(e.config) != m.Module {
		marked := strings.TrimSpace(e.config["description"] + "\n\n" + mark(m.Identity))
		e.set("description", marked, engine.Describe(engine.Harmless, "it is marked as this module's"))
	}
	have := items(strings.ToLower(e.config["tags"]))
	if slices.ContainsFunc(m.Tags, func(tag string) bool { return !slices.Contains(have, tag) }) {
		tags := slices.Compact(slices.Sorted(slices.Values(append(have, m.Tags...))))
		e.update(engine.Harmless, "tags", e.config["tags"], strings.Join(tags, ";"))
	}
}

// editNIC keeps the card's address and options. It adds trunks and never drops one, which is the network plan's to do, in its order.
// The card of a new guest is its template's, and gets just the declared trunks.
func (m *machine) editNIC(index int, nic guest.NIC, have api.Properties, newGuest bool) (want api.Properties, moves bool) {
	want, macKey := have, "hwaddr"
	if m.Type == guest.VM {
		if want == "" {
			want = "virtio"
		}
		macKey, _, _ = strings.Cut(strings.SplitN(string(want), ",", 2)[0], "=")
	} else if want == "" {
		want = api.Properties(fmt.Sprintf("name=eth%d,ip=dhcp", index))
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
func bootDisk(config api.Fields) string {
	for _, key := range append(items(api.Properties(config["boot"]).Get("order")), "rootfs", "scsi0", "virtio0", "sata0") {
		if disk := api.Properties(config[key]); disk.Get("size") != "" && disk.Get("media") != "cdrom" {
			return key
		}
	}
	return ""
}

func (m *machine) diff(d *Driver) engine.Diff {
	if change, blocked := d.obstacle(m.Identity); blocked {
		return change
	}
	if !m.exists(d) {
		return m.diffMissing(d.cluster)
	}
	e := m.edits(d.Options, d.configs[m.VMID], d.current(m.VMID)["status"] == "running")
	if e.reboot {
		e.changes = append(e.changes, engine.Describe(engine.Interrupts, "this reboots it"))
	}
	diff := engine.UpdateFor(e.changes...)
	diff.Warnings = m.rawDiskWarnings(d.cluster, d.configs[m.VMID])
	if len(e.deferred) > 0 {
		wayOut := fmt.Sprintf("permit it with 'mothership update %s --allow-disruption'", m.Module)
		if isMothership(m.Identity) {
			wayOut = "the mothership never reboots itself, so make the change in Proxmox"
		}
		diff.Deferred = []string{fmt.Sprintf("%s needs a reboot for %s; %s", m.Module, strings.Join(engine.Reasons(e.deferred), ", "), wayOut)}
	}
	return diff
}

// do looks afresh each time, so that a second try neither repeats nor duplicates anything.
func (m *machine) do(ctx context.Context, d *Driver, action engine.Action) (err error) {
	g := Guest{client: d.client, log: d.env.Log, id: m.Identity}
	m.justMade = action == engine.Create
	if m.justMade {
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
	if m.justMade && m.Type == guest.VM && m.CloudInit && !running { // a clone has its template's keys and address
		maps.Copy(e.params, m.cloudInit(config))
	}
	if len(e.params) > 0 {
		e.params["digest"] = config["digest"]
		err = d.client.Do(ctx, http.MethodPut, g.path+"/config", e.params)
	}
	if err == nil && e.disk != "" { // an absolute size, which is the same when sent twice
		err = d.client.Do(ctx, http.MethodPut, g.path+"/resize", api.Params{"disk": e.disk, "size": fmt.Sprint(m.Disk>>20, "M")})
	}
	if err == nil && e.reboot {
		err = d.client.Do(ctx, http.MethodPost, g.path+"/status/reboot", nil)
	}
	if err == nil && (e.start || e.reboot) {
		err = g.power(ctx, "start")
	}
	return err
}
