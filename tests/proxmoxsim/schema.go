package proxmoxsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mothership/internal/files"
	"mothership/tests/harness"
)

// A shape is a piece of Proxmox's own schema language.
type shape struct {
	Type       string
	Optional   any
	Enum       []any
	Format     any
	Items      *shape
	Properties map[string]shape
}

func (s shape) required() bool { return fmt.Sprint(s.Optional) != "1" }

type schema struct {
	t     testing.TB
	paths map[string]map[string]struct{ Parameters, Returns shape }
}

func loadSchema(t testing.TB, version int) schema {
	s := schema{t: t}
	if harness.HasSchema(t, "Proxmox") {
		corpus := harness.Corpus(t)
		found, err := files.ReadJSON(filepath.Join(corpus, fmt.Sprintf("devices/proxmox/pve%d-api-subset.json", version)), &s.paths)
		if harness.Must(t, err); !found {
			t.Fatal("TAPPAAS_CORPUS has no schema of Proxmox")
		}
	}
	return s
}

// An endpoint checks the traffic of one route. Without a schema, it takes everything.
type endpoint struct {
	t                   testing.TB
	name                string
	parameters, returns *shape
}

func (s schema) of(method, path string) endpoint {
	e := endpoint{t: s.t, name: method + " " + path}
	if definition, known := s.paths[path][method]; known {
		e.parameters, e.returns = &definition.Parameters, &definition.Returns
	} else if s.paths != nil {
		s.t.Errorf("Proxmox has no %s", e.name)
	}
	return e
}

var indexed = regexp.MustCompile(`[0-9]+$`)

func (s shape) property(name string) (shape, bool) {
	if p, known := s.Properties[name]; known {
		return p, true
	}
	p, known := s.Properties[indexed.ReplaceAllString(name, "[n]")]
	return p, known
}

func (e endpoint) checkRequest(params Fields) (err error) {
	if e.parameters == nil {
		return nil
	}
	for name, p := range e.parameters.Properties {
		if _, given := params[name]; !given && p.required() {
			err = fmt.Errorf("%s: property is missing and it is not optional", name)
		}
	}
	for name, value := range params {
		if p, known := e.parameters.property(name); !known {
			err = fmt.Errorf("%s: property is not defined in schema", name)
		} else if problem := p.checkText(value); problem != nil {
			err = fmt.Errorf("%s: %w", name, problem)
		}
	}
	if err != nil {
		e.t.Errorf("%s: %s", e.name, err)
	}
	return err
}

func (s shape) checkText(value string) error {
	_, notNumber := strconv.Atoi(value)
	switch format, isList := s.Format.(map[string]any); {
	case s.Type == "integer" && notNumber != nil, s.Type == "boolean" && value != "0" && value != "1":
		return fmt.Errorf("%q is no %s", value, s.Type)
	case s.Enum != nil && !slices.Contains(s.Enum, any(value)):
		return fmt.Errorf("%q is not among %v", value, s.Enum)
	case isList:
		for i, part := range strings.Split(value, ",") {
			if key, _, keyed := strings.Cut(part, "="); keyed && format[key] == nil || !keyed && i > 0 {
				return fmt.Errorf("%q is not defined in its format", part)
			}
		}
	}
	return nil
}

// checkReply checks the double itself, and returns the data.
func (e endpoint) checkReply(data any) any {
	if e.returns != nil {
		var value any
		text, _ := json.Marshal(data)
		if err := cmp.Or(json.Unmarshal(text, &value), e.returns.checkValue(value)); err != nil {
			e.t.Errorf("the double's reply to %s: %s", e.name, err)
		}
	}
	return data
}

func (s shape) checkValue(value any) (err error) {
	var kinds []string
	switch v := value.(type) {
	case nil:
		kinds = []string{"null"}
	case string:
		kinds, err = []string{"string"}, s.checkText(v)
	case float64:
		kinds = []string{"integer", "number", "boolean"}
	case []any:
		kinds = []string{"array"}
		for _, item := range v {
			if s.Items != nil {
				err = cmp.Or(err, s.Items.checkValue(item))
			}
		}
	case object:
		kinds = []string{"object"}
		for name, p := range s.Properties {
			if member, given := v[name]; given && p.checkValue(member) != nil {
				err = fmt.Errorf("%s: %w", name, p.checkValue(member))
			} else if !given && p.required() {
				err = fmt.Errorf("%s is missing", name)
			}
		}
	}
	if s.Type != "" && !slices.Contains(kinds, s.Type) {
		return fmt.Errorf("%v is no %s", value, s.Type)
	}
	return err
}
