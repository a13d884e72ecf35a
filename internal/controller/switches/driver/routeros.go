package driver

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"mothership/internal/device/https"
	"mothership/internal/engine"
	"mothership/internal/network/equipment"
	"mothership/internal/site/settings"
	"mothership/internal/site/zones"
)

// A row is a record of RouterOS, whose every value is a string.
type row = map[string]string

const (
	bridgesPath  = "/rest/interface/bridge"
	portsPath    = bridgesPath + "/port"
	vlansPath    = bridgesPath + "/vlan"
	ownMark      = "TAPPaaS: "
	untaggedOnly = "admit-only-untagged-and-priority-tagged"
)

// routerOS is a MikroTik switch with RouterOS 7, over its REST API.
type routerOS struct {
	name     string
	spec     equipment.Switch
	settings settings.Device

	http                  *https.Client
	bridges, ports, vlans []row
}

func (r *routerOS) connect() error {
	d := r.settings
	d.URL, d.FallbackURLs = equipment.URL(r.spec.Address), nil
	path := https.CredentialsFile(d, filepath.Join(".mikrotik-credentials", filepath.Base(r.name)+".txt"))
	login, err := https.ReadCredentials(path, "username", "password", "tls", "port") // the last two are for its other API
	if err == nil && (login["username"] == "" || login["password"] == "") {
		err = https.Missing("routeros", path, "username", "password")
	}
	if err == nil {
		r.http, err = https.New("routeros", d)
	}
	if err == nil {
		r.http.Conceal(login["password"])
		r.http.Prepare = func(request *http.Request) { request.SetBasicAuth(login["username"], login["password"]) }
	}
	return err
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func tagsOf(vlan row) []int { return zones.Tags(list(vlan["vlan-ids"])) }

func find(rows []row, is func(row) bool) row {
	if i := slices.IndexFunc(rows, is); i >= 0 {
		return rows[i]
	}
	return nil
}

func (r *routerOS) read(ctx context.Context) (ports map[string]carried, byHand string, err error) {
	if r.http == nil {
		if err := r.connect(); err != nil {
			return nil, "", err
		}
	}
	var reads errgroup.Group
	for path, rows := range map[string]*[]row{bridgesPath: &r.bridges, portsPath: &r.ports, vlansPath: &r.vlans} {
		*rows = nil
		reads.Go(func() error { return r.http.Do(ctx, https.Request{Method: http.MethodGet, Path: path}, rows) })
	}
	if err := reads.Wait(); err != nil {
		return nil, "", err
	}
	r.vlans = slices.DeleteFunc(r.vlans, func(vlan row) bool { return vlan["dynamic"] == "true" }) // each PVID makes one
	ports = map[string]carried{}
	for _, port := range r.ports {
		ports[port["interface"]] = r.carriedBy(port)
		ours := slices.ContainsFunc(r.spec.Ports, func(p equipment.Port) bool { return p.Name == port["interface"] })
		if ours && find(r.bridges, func(b row) bool { return b["name"] == port["bridge"] })["vlan-filtering"] != "true" {
			byHand = fmt.Sprintf("turn on vlan-filtering for bridge %s, in safe mode: it resets the bridge, and may cut the way to it", port["bridge"])
		}
	}
	return ports, byHand, nil
}

func (r *routerOS) carriedBy(port row) (live carried) {
	if live.untagged, _ = strconv.Atoi(port["pvid"]); live.untagged == 1 {
		live.untagged = 0
	}
	// A port sends every VLAN that it is a member of, whatever frames it admits.
	if port["frame-types"] != untaggedOnly || slices.ContainsFunc(r.spec.Ports, func(p equipment.Port) bool { return p.Name == port["interface"] && p.Access }) {
		live.tagged = r.memberships(port, "tagged")
	}
	live.loose = port["frame-types"] != untaggedOnly || port["ingress-filtering"] == "false" || len(zones.Without(r.memberships(port, "untagged"), []int{max(live.untagged, 1)})) > 0
	return live
}

// memberships lists the VLANs whose rows have a port in one of their lists.
func (r *routerOS) memberships(port row, field string) (tags []int) {
	for _, vlan := range r.vlans {
		if vlan["bridge"] == port["bridge"] && vlan["disabled"] != "true" && slices.Contains(list(vlan[field]), port["interface"]) {
			tags = append(tags, tagsOf(vlan)...)
		}
	}
	slices.Sort(tags)
	return tags
}

// change sends one change. An id such as *1A goes into the path as it is: RouterOS does not know it escaped.
func (r *routerOS) change(ctx context.Context, method, path, id string, fields row, result any) error {
	request := https.Request{Method: method, Path: strings.TrimSuffix(path+"/"+id, "/"), Repeatable: method == http.MethodPatch}
	if fields != nil {
		request.JSON = fields
	}
	return r.http.Do(ctx, request, result)
}

func (r *routerOS) write(ctx context.Context, edits []edit) error {
	for _, e := range edits {
		port := find(r.ports, func(port row) bool { return port["interface"] == e.Name })
		for _, tag := range e.add {
			if err := r.setMember(ctx, port, tag, "tagged", true); err != nil {
				return err
			}
		}
		var fields row
		if e.move {
			fields = row{"pvid": strconv.Itoa(max(e.VLAN, 1)), "frame-types": untaggedOnly, "ingress-filtering": "true"}
		} else if !e.Access && port["frame-types"] == untaggedOnly {
			fields = row{"frame-types": "admit-all"}
		}
		if err := r.leave(ctx, port, e); err != nil {
			return err
		}
		if fields != nil {
			if err := r.change(ctx, http.MethodPatch, portsPath, port[".id"], fields, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// leave takes a port out of the VLANs that it drops, and one that moves out of the others that it is untagged in.
func (r *routerOS) leave(ctx context.Context, port row, e edit) error {
	for _, tag := range e.drop {
		if err := r.setMember(ctx, port, tag, "tagged", false); err != nil {
			return err
		}
	}
	if !e.move {
		return nil
	}
	for _, tag := range zones.Without(r.memberships(port, "untagged"), []int{max(e.VLAN, 1)}) {
		if err := r.setMember(ctx, port, tag, "untagged", false); err != nil {
			return err
		}
	}
	return nil
}

// setMember puts a port into one list of a VLAN's row, or takes it out.
func (r *routerOS) setMember(ctx context.Context, port row, tag int, field string, member bool) error {
	vlan := find(r.vlans, func(vlan row) bool { return vlan["bridge"] == port["bridge"] && slices.Contains(tagsOf(vlan), tag) })
	members := slices.DeleteFunc(list(vlan[field]), func(name string) bool { return name == port["interface"] })
	if member {
		members = append(members, port["interface"])
	}
	switch text := strings.Join(members, ","); {
	case len(members) == len(list(vlan[field])) && vlan["disabled"] != "true":
		return nil
	case vlan == nil:
		err := r.change(ctx, http.MethodPut, vlansPath, "", row{"bridge": port["bridge"], "vlan-ids": strconv.Itoa(tag), field: text, "comment": ownMark + r.spec.Zones[tag]}, &vlan)
		r.vlans = append(r.vlans, vlan)
		return err
	case len(tagsOf(vlan)) > 1 || vlan["disabled"] == "true":
		return engine.NeedsPerson("VLAN %d is in the row %q, which is switched off or has other VLANs too: give it a row of its own, and run this again", tag, vlan["vlan-ids"])
	default:
		if vlan[field] = text; vlan["tagged"]+vlan["untagged"] == "" && strings.HasPrefix(vlan["comment"], ownMark) {
			vlan["vlan-ids"] = ""
			return r.change(ctx, http.MethodDelete, vlansPath, vlan[".id"], nil, nil)
		}
		return r.change(ctx, http.MethodPatch, vlansPath, vlan[".id"], row{field: text}, nil)
	}
}
