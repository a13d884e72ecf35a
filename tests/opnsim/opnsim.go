// Package opnsim is an OPNsense that keeps state and has the API's traps. Where TAPPAAS_CORPUS is set,
// each route and each item is checked against the vendor's models for its version.
package opnsim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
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
	// Listening is Dnsmasq's list of interfaces, and DNSPort the port on which it answers.
	Listening, DNSPort string
	// Disabled marks the services that are switched off. Forbidden marks the controllers that the key may not use.
	Disabled, Forbidden map[string]bool
	// Unassigned lists the interfaces whose removal is staged until the next reconfigure.
	Unassigned []string
	// Caddy holds the plugin's general settings. It starts without an auth provider.
	Caddy Fields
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
	"forward":    {"unbound/settings", "unbound", "dots.dot", "forward", "dot", "Unbound"},
	"domain":     {"caddy/reverse_proxy", "caddy", "reverseproxy.reverse", "reverse_proxy", "reverse", "Caddy"},
	"handler":    {"caddy/reverse_proxy", "caddy", "reverseproxy.handle", "handle", "handle", "Caddy"},
	"header":     {"caddy/reverse_proxy", "caddy", "reverseproxy.header", "header", "header", "Caddy"},
	"accesslist": {"caddy/reverse_proxy", "caddy", "reverseproxy.accesslist", "access_list", "accesslist", "Caddy"},
}

// Start serves a firewall with the factory settings and the Caddy plugin, until the test ends.
func Start(t testing.TB, version string) *Firewall {
	f := &Firewall{
		t: t, version: version, vendor: readVendor(t, version), Items: map[string]map[string]Fields{}, Stopped: map[string]bool{}, devices: []string{"vtnet0", "vtnet1"},
		Caddy:     Fields{"AuthProvider": "", "AuthToDomain": "", "AuthToUri": ""},
		Listening: "lan", DNSPort: "53053", Disabled: map[string]bool{"caddy": true}, Forbidden: map[string]bool{},
		Interfaces: map[string]*Interface{"lan": {"vtnet0", "LAN", "192.168.1.1/24"}, "wan": {"vtnet1", "WAN", "192.0.2.2/24"}},
	}
	for name := range collections {
		f.Items[name] = map[string]Fields{}
	}
	if version < "26" {
		f.DNSPort = "0"
	}
	if version >= "26.7" { // before, this rule is of the older kind, which comes after all that the API makes
		f.Add("rule", Fields{
			"description": "Default allow LAN to any rule", "enabled": "1", "sequence": "1", "action": "pass", "quick": "1", "interface": "lan",
			"direction": "in", "ipprotocol": "inet", "protocol": "any", "source_net": "lan", "destination_net": "any",
		})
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
	case f.Forbidden[controller]:
		status, answer = 403, reply{"status": 403, "message": "Forbidden"}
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

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '\n' })
}

var (
	vlanDevice = regexp.MustCompile(`^vlan0[0-9.]{1,10}$`)
	aliasName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,30}$`)
)
