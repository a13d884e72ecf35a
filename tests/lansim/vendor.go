package lansim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func readCorpus(t testing.TB, into any, path ...string) bool {
	if !harness.HasSchema(t, path[0]) {
		return false
	}
	data, err := os.ReadFile(harness.Corpus(t, append([]string{"devices"}, path...)...))
	harness.Must(t, cmp.Or(err, json.Unmarshal(data, into)))
	return true
}

// An attribute is a field in the list of UniFi's. The member that is set gives its type.
type attribute struct {
	Name                      string
	Bool, String, Int64, List *struct{}
	ListNested                *struct {
		Object struct{ Attributes []attribute } `json:"nested_object"`
	} `json:"list_nested"`
}

// plain makes the list's names, which are Terraform's, comparable with those on the wire.
var plain = strings.NewReplacer("_", "", "networkconf", "network", "portconf", "portprofile")

// A unifiModel has the fields of each collection that the list covers.
type unifiModel map[string][]attribute

func loadUniFiModel(t testing.TB) unifiModel {
	var list struct {
		Resources []struct {
			Name   string
			Schema struct{ Attributes []attribute }
		}
	}
	readCorpus(t, &list, "unifi", "classic-fields.json")
	model, collections := unifiModel{}, map[string]string{"device": "device", "network": "networkconf", "port_profile": "portconf", "wlan": "wlanconf"}
	for _, resource := range list.Resources {
		model[collections[resource.Name]] = resource.Schema.Attributes
	}
	return model
}

// check finds a field that a record of the collection cannot have, or not with that type.
func (m unifiModel) check(collection string, record Record) error {
	if m[collection] == nil {
		return nil
	}
	return checkFields(m[collection], record)
}

func checkFields(attributes []attribute, record Record) (err error) {
	known := map[string]attribute{}
	for _, a := range attributes {
		known[plain.Replace(a.Name)] = a
	}
	for field, value := range record {
		a, fits := known[plain.Replace(field)], false
		switch v := value.(type) {
		case bool:
			fits = a.Bool != nil
		case string:
			fits = a.String != nil
		case float64:
			fits = a.Int64 != nil
		case []any:
			fits = a.List != nil || a.ListNested != nil
			for _, item := range v {
				if nested, ok := item.(Record); ok && a.ListNested != nil {
					err = cmp.Or(err, checkFields(a.ListNested.Object.Attributes, nested))
				}
			}
		}
		if !fits {
			err = fmt.Errorf("there is no field %s that takes a %T", field, value)
		}
	}
	return err
}

// A menu is a level of RouterOS's tree of commands and arguments.
type menu map[string]any

func (m menu) at(names ...string) menu {
	for _, name := range names {
		m, _ = m[name].(map[string]any)
	}
	return m
}

var commands = map[string]string{http.MethodGet: "print", http.MethodPut: "add", http.MethodPatch: "set", http.MethodDelete: "remove"}

// check finds a request for which the tree has no command, or an argument that its command lacks.
func (m menu) check(method, uri string, body Row) error {
	path, _, _ := strings.Cut(strings.TrimPrefix(uri, "/rest/"), "/*")
	command := m.at(append(strings.Split(path, "/"), commands[method])...)
	if m != nil && command == nil {
		return fmt.Errorf("no such command or directory (%s %s)", method, path)
	}
	for field := range body {
		if m != nil && command.at(field) == nil {
			return fmt.Errorf("unknown parameter %s", field)
		}
	}
	return nil
}
