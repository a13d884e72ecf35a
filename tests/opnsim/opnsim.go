// Package opnsim is an OPNsense that keeps state and has the API's traps. Where TAPPAAS_CORPUS is set,
// each route and each item is checked against the vendor's models for its version.
package opnsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"mothership/tests/harness"
)

// Login is the content of a credentials file for it.
const Login = "key=test-key\nsecret=hush-opnsense\n"

// Versions lists those that it can be.
var Versions = []string{"25.7.11", "26.1.11", "26.7.2"}

// Fields are an item's, with dots in nested names.
type Fields = map[string]string

// An Interface is an assigned device.
type Interface struct{ Device, Description, Address string }

// A Firewall is the double. Read and change its state inside Edit.
type Firewall struct {
	*harness.Device
	// Items holds what is saved, by collection (such as "rule") and id.
	Items      map[string]map[string]Fields
	Interfaces map[string]*Interface
	// Listening is Dnsmasq's list of interfaces.
	Listening string
	// Stopped marks the services that do not start, and Offline makes every request fail.
	Stopped map[string]bool
	Offline bool
	// InEffect holds the rules as of the last apply.
	InEffect []Fields

	t       testing.TB
	version string
	devices []string // those that exist: a saved VLAN's does after a reconfigure
	vendor  *vendor
}

type collection struct{ controller, root, path, verb, key, model string }

var collections = map[string]collection{
	"vlan":       {"interfaces/vlan_settings", "vlan", "vlan", "item", "vlan", "Vlan"},
	"rule":       {"firewall/filter", "filter", "rules.rule", "rule", "rule", "Filter"},
	"alias":      {"firewall/alias", "alias", "aliases.alias", "item", "alias", "Alias"},
	"nat":        {"firewall/d_nat", "DNat", "rule", "rule", "rule", "DNat"},
	"range":      {"dnsmasq/settings", "dnsmasq", "dhcp_ranges", "range", "range", "Dnsmasq"},
	"host":       {"dnsmasq/settings", "dnsmasq", "hosts", "host", "host", "Dnsmasq"},
	"override":   {"unbound/settings", "unbound", "hosts.host", "host_override", "host", "Unbound"},
	"domain":     {"caddy/reverse_proxy", "caddy", "reverseproxy.reverse", "reverse_proxy", "reverse", "Caddy"},
	"handler":    {"caddy/reverse_proxy", "caddy", "reverseproxy.handle", "handle", "handle", "Caddy"},
	"header":     {"caddy/reverse_proxy", "caddy", "reverseproxy.header", "header", "header", "Caddy"},
	"accesslist": {"caddy/reverse_proxy", "caddy", "reverseproxy.accesslist", "access_list", "accesslist", "Caddy"},
}

// Start serves a firewall with a LAN and a WAN, until the test ends.
func Start(t testing.TB, version string) *Firewall {
	f := &Firewall{
		t: t, version: version, vendor: readVendor(t, version), Items: map[string]map[string]Fields{}, Stopped: map[string]bool{}, devices: []string{"vtnet0", "vtnet1"},
		Interfaces: map[string]*Interface{"lan": {"vtnet0", "LAN", "10.0.0.1/24"}, "wan": {"vtnet1", "WAN", "192.0.2.2/24"}},
	}
	for name := range collections {
		f.Items[name] = map[string]Fields{}
	}
	f.Device = harness.ServeDevice(t, f)
	return f
}

// Add saves an item as a person would, and returns it.
func (f *Firewall) Add(collection string, fields Fields) Fields {
	f.Items[collection][uuid.NewString()] = fields
	return fields
}

// Find returns the item with a field that starts with a text, or nil.
func (f *Firewall) Find(collection, field, start string) Fields {
	for _, item := range f.Items[collection] {
		if strings.HasPrefix(item[field], start) {
			return item
		}
	}
	return nil
}

// Assign makes a VLAN's device an interface, if it is none, and returns that.
func (f *Firewall) Assign(device, description string) *Interface {
	if id := f.assigned(device); id != "" {
		return f.Interfaces[id]
	}
	for n := 1; ; n++ {
		if id := fmt.Sprint("opt", n); f.Interfaces[id] == nil {
			f.Interfaces[id] = &Interface{Device: device, Description: description}
			return f.Interfaces[id]
		}
	}
}

func (f *Firewall) assigned(device string) string {
	for id, i := range f.Interfaces {
		if i.Device == device {
			return id
		}
	}
	return ""
}

type reply = map[string]any

type refusal string // is sent as HTTP 500

func (f *Firewall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	var body map[string]map[string]any
	parts := append(strings.Split(strings.TrimPrefix(r.URL.Path, "/api/"), "/"), "", "", "")
	controller, action := parts[0]+"/"+parts[1], parts[2]
	var answer any
	status := http.StatusOK
	switch key, secret, _ := r.BasicAuth(); {
	case f.Offline:
		panic(http.ErrAbortHandler)
	case key != "test-key" || secret != "hush-opnsense":
		status, answer = 401, reply{"status": 401, "message": "Authentication Failed"}
	case r.Header.Get("Content-Type") != "" && json.Unmarshal(raw, &body) != nil:
		status, answer = 400, reply{"status": 400, "message": "Invalid JSON syntax"}
	case controller == "firewall/d_nat" && f.version < "26" || controller == "interfaces/assignment" && f.version < "26.7":
	case !f.vendor.has(controller, action):
	case r.Method == http.MethodGet:
		answer = f.get(controller, action)
	default:
		answer = f.post(controller, action, parts[3], body)
	}
	if why, refused := answer.(refusal); refused {
		status, answer = 500, reply{"errorMessage": why, "errorTitle": "Item in use"}
	} else if answer == nil {
		status, answer = 404, reply{"errorMessage": "Endpoint not found"}
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

func (f *Firewall) get(controller, action string) any {
	switch action {
	case "status":
		return reply{"status": map[bool]string{false: "running", true: "stopped"}[f.Stopped[strings.TrimSuffix(controller, "/service")]]}
	case "interfaces_info", "search_item":
		rows := []reply{}
		for _, device := range f.devices {
			row := reply{"device": device, "identifier": "", "description": "Unassigned Interface", "ipv4": []any{}}
			if id := f.assigned(device); id != "" {
				row["identifier"], row["description"] = id, f.Interfaces[id].Description
				if address := f.Interfaces[id].Address; address != "" {
					row["enabled"], row["ipv4"] = true, []reply{{"ipaddr": address}}
				}
			}
			rows = append(rows, row)
		}
		return reply{"rows": rows, "total": len(rows), "rowCount": len(rows), "current": 1}
	case "get":
		model := reply{}
		for name, c := range collections {
			if c.controller == controller {
				put(model, c.root+"."+c.path, f.render(name))
			}
		}
		if controller == "dnsmasq/settings" {
			put(model, "dnsmasq.interface", options(f.Listening))
		}
		return model
	}
	return reply{"result": "failed"}
}

func put(into reply, path string, value any) {
	first, rest, nested := strings.Cut(path, ".")
	if !nested {
		into[first] = value
		return
	}
	if into[first] == nil {
		into[first] = reply{}
	}
	put(into[first].(reply), rest, value)
}

var selects = strings.Fields("if interface action direction ipprotocol protocol gateway type content pass ip hwaddr rr reverse header accesslist ToDomain clientIps HttpVersion CustomCertificate")

func options(chosen string) reply {
	all := reply{"other": reply{"value": "Other", "selected": 0}}
	for _, key := range split(chosen) {
		all[key] = reply{"value": "label of " + key, "selected": 1}
	}
	return all
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '\n' })
}

// render gives selects as their options, those keyed 0, 1, 2 as a list, and no items as a list too.
func (f *Firewall) render(collection string) any {
	items := reply{}
	for id, fields := range f.Items[collection] {
		item := reply{}
		for name, value := range fields {
			if put(item, name, value); slices.Contains(selects, name) {
				put(item, name, options(value))
			} else if name == "HttpTls" {
				item[name] = []reply{{"value": "http://", "selected": value == "0"}, {"value": "https://", "selected": value == "1"}}
			}
		}
		items[id] = item
	}
	if len(items) == 0 {
		return []any{}
	}
	return items
}

func (f *Firewall) post(controller, action, id string, body map[string]map[string]any) any {
	switch {
	case controller == "interfaces/vlan_settings" && action == "reconfigure":
		f.devices = f.devices[:2]
		for _, vlan := range f.Items["vlan"] {
			f.devices = append(f.devices, vlan["vlanif"])
		}
		fallthrough
	case action == "reconfigure":
		return reply{"status": "ok"}
	case action == "apply":
		f.InEffect = nil
		for _, rule := range f.Items["rule"] {
			f.InEffect = append(f.InEffect, maps.Clone(rule))
		}
		return reply{"status": "OK\n\n"}
	case controller == "dnsmasq/settings" && action == "set":
		f.Listening = body["dnsmasq"]["interface"].(string)
		return reply{"result": "saved"}
	case controller == "interfaces/assignment":
		return f.assignment(action, id, flat(body["interface"]))
	}
	for name, c := range collections {
		if c.controller == controller && action == "set_"+c.verb && body[c.key] != nil && uuid.Validate(id) == nil {
			return f.set(name, id, flat(body[c.key]))
		} else if c.controller == controller && action == "del_"+c.verb {
			return f.delete(name, id)
		}
	}
	return reply{"result": "failed"}
}

func flat(body map[string]any) Fields {
	fields := Fields{}
	for name, value := range body {
		if inner, nested := value.(map[string]any); nested {
			for key, value := range flat(inner) {
				fields[name+"."+key] = value
			}
		} else {
			fields[name] = value.(string)
		}
	}
	return fields
}

func invalid(field, why string) reply {
	return reply{"result": "failed", "validations": reply{field: why}}
}

func (f *Firewall) assignment(action, id string, fields Fields) any {
	switch action {
	case "add_item":
		if why := f.vendor.check(f.t, "NetworkInterface", "interface", fields); why != "" || !slices.Contains(f.devices, fields["if"]) || f.assigned(fields["if"]) != "" {
			return invalid("interface.if", cmp.Or(why, "Option not in list."))
		}
		f.Assign(fields["if"], fields["descr"])
	case "del_item":
		delete(f.Interfaces, id)
		return reply{"result": "deleted"}
	}
	return reply{"result": "saved"}
}

var (
	vlanDevice = regexp.MustCompile(`^vlan0[0-9.]{1,10}$`)
	aliasName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,30}$`)
)

func (f *Firewall) set(name, id string, sent Fields) any {
	old, item := f.Items[name][id], Fields{}
	maps.Copy(item, old)
	maps.Copy(item, sent)
	if old != nil && name == "vlan" && old["vlanif"] != item["vlanif"] && f.assigned(old["vlanif"]) != "" {
		return refusal("This VLAN cannot be renamed because it is assigned as an interface.")
	}
	if why := cmp.Or(f.vendor.check(f.t, collections[name].model, collections[name].path, item), f.checkReferences(name, id, item)); why != "" {
		return invalid(collections[name].key, why)
	}
	f.Items[name][id] = item
	return reply{"result": "saved"}
}

// checkReferences has the rules that the models leave to code.
func (f *Firewall) checkReferences(name, id string, item Fields) string {
	for other, fields := range f.Items[name] {
		if other != id && (name == "vlan" && (fields["tag"] == item["tag"] || fields["vlanif"] == item["vlanif"]) || name == "alias" && fields["name"] == item["name"]) {
			return "must be unique"
		}
	}
	if name == "vlan" && (!vlanDevice.MatchString(item["vlanif"]) || !slices.Contains(f.devices, item["if"])) || name == "alias" && !aliasName.MatchString(item["name"]) {
		return "invalid name or device"
	}
	for _, identifier := range split(item["interface"]) {
		if f.Interfaces[identifier] == nil {
			return "interface: Option not in list."
		}
	}
	for _, target := range split(item["source_net"] + "," + item["destination_net"] + "," + item["target"]) {
		if target != "any" && aliasName.MatchString(target) && f.Find("alias", "name", target) == nil {
			return target + " is not a valid source IP address or alias."
		}
	}
	if name == "handler" && (f.Items["domain"][item["reverse"]] == nil || item["accesslist"] != "" && f.Items["accesslist"][item["accesslist"]] == nil) {
		return "Related item not found"
	}
	return ""
}

func (f *Firewall) delete(name, id string) any {
	item := f.Items[name][id]
	if item == nil {
		return reply{"result": "not found"}
	}
	if name == "vlan" && f.assigned(item["vlanif"]) != "" {
		return refusal("This VLAN cannot be deleted because it is assigned as an interface.")
	}
	for _, items := range f.Items {
		for other, fields := range items {
			for _, value := range fields {
				if other != id && (value == id || name == "alias" && value == item["name"]) {
					return refusal("Cannot delete: in use")
				}
			}
		}
	}
	delete(f.Items[name], id)
	return reply{"result": "deleted"}
}
