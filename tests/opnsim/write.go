package opnsim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/uuid"
)

func (f *Firewall) post(controller, action, id string, body map[string]map[string]any) any {
	switch {
	case controller == "interfaces/assignment" && action == "reconfigure":
		for _, id := range f.Unassigned {
			delete(f.Interfaces, id)
		}
		f.Unassigned = nil
		return reply{"status": "ok"}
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
		sent := flat(body["dnsmasq"])
		f.Listening, f.DNSPort = cmp.Or(sent["interface"], f.Listening), cmp.Or(sent["port"], f.DNSPort)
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
	case "set_item":
		if slices.Contains(f.Unassigned, id) {
			return reply{"result": "failed"}
		}
	case "del_item":
		f.Unassigned = append(f.Unassigned, id)
		return reply{"result": "deleted"}
	}
	return reply{"result": "saved"}
}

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
