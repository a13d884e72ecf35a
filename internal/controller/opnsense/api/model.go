package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Model is the whole config of one controller, from one request, however many items it has.
// Searching would take no fewer, and hides rules in some versions.
type Model map[string]any

// Model reads one, which the reply holds under key.
func (c Client) Model(ctx context.Context, controller, key string) (Model, error) {
	var reply map[string]Model
	if err := c.Get(ctx, controller+"/get", &reply); err != nil {
		return nil, err
	}
	if reply[key] == nil {
		return nil, fmt.Errorf("opnsense: the reply to %s/get has no %q", controller, key)
	}
	return reply[key], nil
}

// Items returns the items at a path such as rules.rule, by their ids, with fields in the form that is written.
func (m Model) Items(path string) (map[string]map[string]string, error) {
	var at any = map[string]any(m)
	for step := range strings.SplitSeq(path, ".") {
		parent, _ := at.(map[string]any)
		if at = parent[step]; at == nil {
			return nil, fmt.Errorf("opnsense: its config has no %s", path)
		}
	}
	rows, _ := at.(map[string]any) // without items, it is an empty list
	items := make(map[string]map[string]string, len(rows))
	for id, row := range rows {
		items[id] = map[string]string{}
		flatten(items[id], "", row)
	}
	return items, nil
}

// Section returns a group of fields at the top of the model. A missing group is empty.
func (m Model) Section(name string) Model {
	section, _ := m[name].(map[string]any)
	return section
}

// Field returns one field at the top of the model.
func (m Model) Field(name string) string {
	fields := map[string]string{}
	flatten(fields, name, m[name])
	return fields[name]
}

// flatten turns a select, which is read as all its options, into the keys of the chosen ones.
// Options that are keyed 0, 1, 2 come as a list.
func flatten(fields map[string]string, name string, value any) {
	switch v := value.(type) {
	case []any:
		options := map[string]any{}
		for i, option := range v {
			options[strconv.Itoa(i)] = option
		}
		flatten(fields, name, options)
	case map[string]any:
		var chosen []string
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if option, _ := v[key].(map[string]any); option["selected"] == nil {
				flatten(fields, strings.TrimPrefix(name+"."+key, "."), v[key])
			} else if selected := fmt.Sprint(option["selected"]); selected == "1" || selected == "true" {
				chosen = append(chosen, key)
			}
		}
		fields[name] = strings.Join(chosen, ",")
	case nil:
	default:
		fields[name] = fmt.Sprint(v)
	}
}

// Nest turns fields with dots into the body that is written.
func Nest(fields map[string]string) map[string]any {
	body := map[string]any{}
	for name, value := range fields {
		outer, inner, nested := strings.Cut(name, ".")
		if !nested {
			body[name] = value
			continue
		}
		if body[outer] == nil {
			body[outer] = map[string]string{}
		}
		body[outer].(map[string]string)[inner] = value
	}
	return body
}

// An Interface is a device of the firewall. It has an Identifier, such as lan or opt1, once it is assigned.
type Interface struct {
	Identifier, Device, Description string
	Enabled                         bool
	IPv4                            []struct{ IPAddr string }
}

// Interfaces lists them all.
func (c Client) Interfaces(ctx context.Context) ([]Interface, error) {
	var reply struct {
		Rows  []Interface
		Total int
	}
	err := c.Get(ctx, "interfaces/overview/interfaces_info", &reply)
	if err == nil && (len(reply.Rows) == 0 || len(reply.Rows) < reply.Total) {
		err = fmt.Errorf("opnsense lists %d of its %d interfaces", len(reply.Rows), reply.Total)
	}
	return reply.Rows, err
}
