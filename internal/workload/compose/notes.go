package compose

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"mothership/internal/workload/carry"
)

func (c *converter) drop(key, reason string)  { c.Dropped = append(c.Dropped, Note{key, reason}) }
func (c *converter) check(key, reason string) { c.Check = append(c.Check, Note{key, reason}) }

// refuse stops the conversion, unless its user has agreed to do without the key.
func (c *converter) refuse(key, reason string) {
	switch {
	case slices.Contains(c.Drop, key):
		c.drop(key, reason)
	case c.Module != nil:
		c.refusals.Errorf(c.shownFile(), key, "%s. To run without it, take it out, or reset it in a compose.override.yaml", reason)
	default:
		c.refusals.Errorf(c.shownFile(), key, "%s. Nothing was written; to import without it, pass --drop %s", reason, key)
	}
}

// inert are the keys that change nothing in what an app does or may do, or only how it shares a busy host.
var inert = strings.Fields(`#extensions expose attach develop annotations labels stdin_open attachable consistency
	cpu_shares cpu_percent mem_reservation mem_swappiness memswap_limit oom_score_adj oom_kill_disable
	update_config rollback_config placement endpoint_mode priority pull_refresh_after`)

// lost says what becomes of the keys without which an app mostly still works.
var lost = map[string]string{
	"tty":         "the container gets no terminal, so a shell that waits for input ends at once",
	"domainname":  "the container gets no domain name",
	"dns_search":  "the host's search domains apply",
	"dns_opt":     "the host's resolver options apply",
	"enable_ipv6": "the network gets IPv6 only with a subnet for it under ipam",
	"ip_range":    "containers may get any address of the subnet",
	"gw_priority": "Podman picks the default route",
	"nocopy":      "a new volume gets the image's files",
	"cpuset":      "it may run on any core",
}

// rest reports the fields of a struct that have not been cleared. A key that nothing here knows is refused.
func (c *converter) rest(at string, model any) {
	v := reflect.Indirect(reflect.ValueOf(model))
	if !v.IsValid() {
		return
	}
	for field, value := range v.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch key := strings.TrimPrefix(at+"."+name, "."); {
		case field.Anonymous:
			c.rest(at, value.Interface())
		case name == "-" || !field.IsExported() || carry.Empty(value) || slices.Contains(inert, name):
		case lost[name] != "":
			c.drop(key, lost[name])
		default:
			c.refuse(key, "a topology cannot say it, and the project would not run as it does under Compose")
		}
	}
}

func (c *converter) howToSet() string {
	if c.Module == nil {
		return "set what the app needs in .env"
	}
	return "set what the app needs in .env, or with --var NAME=VALUE"
}

func (c *converter) noteUnset() {
	for name := range c.unset {
		c.check("${"+name+"}", "without a value, and so empty: "+c.howToSet())
	}
}

// merged sorts notes, and makes one of those that have the same reason.
func merged(notes []Note) []Note {
	const mostKeys = 4
	keys := map[string][]string{}
	for _, note := range notes {
		keys[note.Reason] = append(keys[note.Reason], note.Key)
	}
	notes = notes[:0]
	for reason, all := range keys {
		all = slices.Compact(slices.Sorted(slices.Values(all)))
		key := strings.Join(all[:min(len(all), mostKeys)], ", ")
		if len(all) > mostKeys {
			key += fmt.Sprintf(" and %d more", len(all)-mostKeys)
		}
		notes = append(notes, Note{key, reason})
	}
	slices.SortFunc(notes, func(a, b Note) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Reason, b.Reason)) })
	return notes
}
