package driver

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

// objects names each item, and says whose it is.
func (d *driver) objects() (objects []object) {
	for _, kind := range slices.Sorted(maps.Keys(d.items)) {
		var own []object
		for _, id := range slices.Sorted(maps.Keys(d.items[kind])) {
			own = append(own, d.describe(kind, id))
		}
		d.followRenames(kind, own)
		// Of two with one name, ours is the one meant. A second of ours gets a name that nothing wants, and so is pruned.
		slices.SortStableFunc(own, func(a, b object) int { return strings.Compare(b.Owner, a.Owner) })
		for _, o := range own {
			o.Removal, o.Unwanted = d.removal(o), d.unwanted(o)
			if d.ids[o.Key] != "" {
				o.Name += " (" + o.State + ")"
			}
			d.ids[o.Key], objects = o.State, append(objects, o)
		}
	}
	d.noteUses(objects)
	d.orderRules(objects)
	return objects
}

var usable = []string{firewall.KindAlias, firewall.KindHost, firewall.KindOverride}

func (d *driver) describe(kind, id string) object {
	c, fields := collections[kind], d.items[kind][id]
	description := fields[c.description]
	o := object{Key: engine.Key{Kind: kind, Name: firewall.Identity(description)}, State: id}
	if c.name != nil {
		o.Name = c.name(d, fields)
	}
	var zone string
	o.Owner, zone = d.markOf(kind, fields)
	if o.Owner == "" {
		zone = d.claimOlder(&o)
	}
	switch {
	case kind == firewall.KindVLAN:
		o.Name = cmp.Or(zone, "VLAN "+fields["tag"])
	case kind == firewall.KindRule && d.options.Spared.Of(kind, description) != "":
		o.Keep = true
	case kind == firewall.KindRule && d.options.Refused.Of(kind, description) != "":
		o.Owner = firewall.ZonesOwner // the zones no longer allow it, so their graph prunes it
	case o.Owner == "":
		d.borrow(&o)
	}
	o.Keep = o.Keep || slices.Contains(d.options.Untouched, zone)
	return o
}

// markOf reads an item's owner and zone from its description. Anyone may call a range "LAN DHCP" or a VLAN "Zone 2",
// so those count only for a zone that we know.
func (d *driver) markOf(kind string, fields firewall.Fields) (owner, zone string) {
	owner, zone = firewall.OwnerOf(kind, fields[collections[kind].description])
	unknown := !slices.Contains(d.options.Known, zone)
	hasDomain := kind == firewall.KindRange || kind == firewall.KindForward
	if unknown && (kind == firewall.KindVLAN || hasDomain && !strings.EqualFold(fields["domain"], zone+".internal")) {
		return "", ""
	}
	return owner, zone
}

// borrow uses someone else's name or alias that says just what is wanted. It is never changed or removed.
func (d *driver) borrow(o *object) {
	item, wanted := d.specs[o.Key]
	if !wanted || !slices.Contains(usable, o.Kind) || differences(d.items[o.Kind][o.State], item.Fields) != nil {
		return
	}
	o.Owner, o.Keep = d.graph.Name, true
	if o.Kind == firewall.KindAlias {
		o.Owner = firewall.AliasesOwner
	}
}

// followRenames gives a wanted name to the item that is that thing under another. For a VLAN the tag comes
// before the name, and a foreign one is matched too, since the tag is then in the way.
func (d *driver) followRenames(kind string, objects []object) {
	c := collections[kind]
	signature := func(fields firewall.Fields) (text string) {
		for _, name := range c.same {
			text += normal(fields[name]) + "|"
		}
		return text
	}
	present := map[string]bool{}
	for _, o := range objects {
		present[o.Name] = true
	}
	wanted := map[string]string{}
	for key, item := range d.specs {
		if key.Kind == kind && c.same != nil && (!present[key.Name] || kind == firewall.KindVLAN) {
			wanted[signature(d.fields(kind, item))] = key.Name
		}
	}
	if len(wanted) == 0 {
		return
	}
	claimed := map[string]int{}
	for i, o := range objects {
		_, stillWanted := d.specs[o.Key]
		mine := o.Owner == d.graph.Name && !stillWanted && !o.Keep
		if name := wanted[signature(d.items[kind][o.State])]; name != "" && (mine || kind == firewall.KindVLAN) {
			objects[i].Name, claimed[name] = name, i
		}
	}
	for i, o := range objects {
		if at, taken := claimed[o.Name]; taken && at != i {
			objects[i].Name += " (" + o.State + ")"
		}
	}
}

// noteUses orders the deletions, and keeps an alias that anyone else's item uses.
func (d *driver) noteUses(objects []object) {
	byReference, vlans := map[string]int{}, d.assignedVLANs()
	for i, o := range objects {
		if byReference[o.State] = i; o.Kind == firewall.KindAlias {
			byReference[o.Name] = i
		}
	}
	for i, o := range objects {
		fields := d.items[o.Kind][o.State]
		for name, value := range fields {
			for _, reference := range split(value) {
				if used, ok := byReference[reference]; ok && used != i && name != collections[o.Kind].description {
					objects[i].Needs = append(objects[i].Needs, objects[used].Key)
					objects[used].Keep = objects[used].Keep || o.Keep || o.Owner != d.graph.Name
				}
			}
		}
		// A VLAN goes last, after all that is on its interface.
		if vlan := vlans[fields["interface"]]; vlan != "" {
			objects[i].Needs = append(objects[i].Needs, objects[byReference[vlan]].Key)
		}
	}
}

// orderRules deletes a pass to anywhere before the blocks that confine it, which are those on the same interface.
func (d *driver) orderRules(objects []object) {
	rules := d.items[firewall.KindRule]
	blocks := map[string][]engine.Key{}
	for _, o := range objects {
		if rule := rules[o.State]; firewall.Blocks(rule) {
			blocks[rule["interface"]] = append(blocks[rule["interface"]], o.Key)
		}
	}
	for i, o := range objects {
		if rule := rules[o.State]; firewall.PassesAnywhere(rule) {
			objects[i].Needs = append(objects[i].Needs, blocks[rule["interface"]]...)
		}
	}
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '\n' })
}

// normal is the same for every spelling of one value: the order of a list, letter case and an unset flag do not count.
func normal(value string) string {
	parts := split(strings.ToLower(value))
	for i := range parts {
		parts[i] = strings.TrimSuffix(strings.TrimSpace(parts[i]), "/32")
	}
	if slices.Sort(parts); len(parts) == 1 && parts[0] == "0" {
		return ""
	}
	return strings.Join(parts, ",")
}
