package opnsim

import (
	"slices"
	"strings"
)

func (f *Firewall) get(controller, action string) any {
	switch action {
	case "status":
		return reply{"status": f.status(strings.TrimSuffix(controller, "/service"))}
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
			put(model, "dnsmasq.port", f.DNSPort)
		}
		if controller == "unbound/settings" {
			put(model, "unbound.general.enabled", "1")
			if f.Disabled["unbound"] {
				put(model, "unbound.general.enabled", "0")
			}
		}
		if controller == "caddy/reverse_proxy" {
			for name, value := range f.Caddy {
				put(model, "caddy.general."+name, value)
			}
			put(model, "caddy.general.AuthProvider", options(f.Caddy["AuthProvider"]))
		}
		return model
	}
	return reply{"result": "failed"}
}

func (f *Firewall) status(service string) string {
	switch {
	case f.Disabled[service]:
		return "disabled"
	case f.Stopped[service]:
		return "stopped"
	}
	return "running"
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
