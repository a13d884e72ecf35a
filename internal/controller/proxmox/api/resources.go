package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Fields is an object whose values are read as text, since Proxmox gives numbers with and without quotes.
type Fields map[string]string

// UnmarshalJSON keeps the text of each value.
func (f *Fields) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	err := json.Unmarshal(data, &raw)
	*f = make(Fields, len(raw))
	for key, value := range raw {
		text := string(value)
		_ = json.Unmarshal(value, &text) // what is no string stays as it is written
		(*f)[key] = text
	}
	return err
}

// Int reads a number, or gives 0.
func (f Fields) Int(key string) int64 {
	n, _ := strconv.ParseFloat(f[key], 64)
	return int64(n)
}

// Bool reads a flag.
func (f Fields) Bool(key string) bool { return f[key] == "1" || f[key] == "true" }

// List reads a list of objects.
func (c *Client) List(ctx context.Context, path string, params Params) (list []Fields, err error) {
	err = c.Get(ctx, path, params, &list)
	return list, err
}

// A Cluster is every guest, node and storage, from one request.
type Cluster struct {
	Guests  map[int]Fields
	Nodes   []Fields // by name
	Storage []Fields
}

// Cluster reads what the cluster has.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	resources, err := c.List(ctx, "/cluster/resources", nil)
	cluster := Cluster{Guests: map[int]Fields{}}
	slices.SortFunc(resources, func(a, b Fields) int { return strings.Compare(a["id"], b["id"]) })
	for _, resource := range resources {
		switch resource["type"] {
		case "qemu", "lxc":
			cluster.Guests[int(resource.Int("vmid"))] = resource
		case "node":
			cluster.Nodes = append(cluster.Nodes, resource)
		case "storage":
			cluster.Storage = append(cluster.Storage, resource)
		}
	}
	if err == nil && len(cluster.Nodes) == 0 {
		err = errors.New("proxmox lists no node")
	}
	return cluster, err
}

// Online reports whether a node is up.
func (c Cluster) Online(node string) bool {
	return slices.ContainsFunc(c.Nodes, func(n Fields) bool { return n["node"] == node && n["status"] == "online" })
}

// StorageOn is a storage as one node has it, or nil.
func (c Cluster) StorageOn(node, name string) Fields {
	for _, storage := range c.Storage {
		if storage["node"] == node && storage["storage"] == name {
			return storage
		}
	}
	return nil
}

// Path is where a guest is in the API.
func Path(node, kind string, vmid int) string {
	return fmt.Sprintf("/nodes/%s/%s/%d", url.PathEscape(node), kind, vmid)
}

// Properties is a value of the form "first,key=value,…", such as a disk or a network card.
type Properties string

// Get returns one key's value.
func (p Properties) Get(key string) string {
	for part := range strings.SplitSeq(string(p), ",") {
		if value, ok := strings.CutPrefix(part, key+"="); ok {
			return value
		}
	}
	return ""
}

// With sets a key, or with "" removes it, and keeps all others as they are.
func (p Properties) With(key, value string) Properties {
	if p.Get(key) == value {
		return p
	}
	parts := strings.Split(string(p), ",")
	at := slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, key+"=") })
	switch {
	case at < 0:
		parts = append(parts, key+"="+value)
	case value == "":
		parts = slices.Delete(parts, at, at+1)
	default:
		parts[at] = key + "=" + value
	}
	return Properties(strings.Join(parts, ","))
}
