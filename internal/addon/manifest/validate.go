package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"mothership/internal/files/finding"
	"mothership/internal/site"
)

// maxParts bounds the components, and the sections of a setup.
const maxParts = 16

var label = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

type checker struct {
	source string
	found  finding.List
}

func (c *checker) fail(field, format string, args ...any) {
	c.found.Errorf(c.source, field, format, args...)
}

func (c *checker) check(field string, err error) {
	if err != nil {
		c.fail(field, "%s", err)
	}
}

func (c *checker) label(field, value string, seen map[string]bool) {
	if !label.MatchString(value) {
		c.fail(field, "%.80q must be 1 to 63 lower-case letters, digits and inner dashes", value)
	} else if seen[value] {
		c.fail(field, "%q is used twice", value)
	}
	seen[value] = true
}

func (c *checker) length(field, value string, limit int) {
	if utf8.RuneCountInString(value) > limit {
		c.fail(field, "is longer than %d characters", limit)
	}
}

// Validate checks a manifest as served by a workload, which is "" if unknown, for the portal at origin.
func (m Manifest) Validate(source, workload, origin string) finding.List {
	c := &checker{source: source}
	switch {
	case m.Service == "":
		c.fail("service", "is missing: it is the addon's key")
	case len(m.Components) == 0:
		c.label("service", m.Service, map[string]bool{})
	default:
		c.check("service", site.CheckName("service", m.Service))
	}
	if workload != "" {
		c.label("address", workload, map[string]bool{})
	}
	c.components(m.Components, workload)
	if m.Setup != nil {
		c.setup(*m.Setup)
	}
	c.ui(m.UI, m.Service, origin)
	return c.found
}

func (c *checker) components(list []Component, workload string) {
	if len(list) > maxParts {
		c.fail("components", "there are %d, and the limit is %d", len(list), maxParts)
		return
	}
	names, workloads, primaries := map[string]bool{}, map[string]bool{}, 0
	for i, part := range list {
		at := fmt.Sprintf("components[%d].", i)
		c.label(at+"name", part.Name, names)
		c.label(at+"workload", part.Workload, workloads)
		c.length(at+"summary", part.Summary, 120)
		if !slices.Contains([]string{Primary, Required, Optional}, part.Role) {
			c.fail(at+"role", "%.80q is not primary, required or optional", part.Role)
		}
		if part.Role != Primary {
			continue
		}
		if primaries++; primaries > 1 {
			c.fail(at+"role", "is a second primary: exactly one component is the primary")
		} else if workload != "" && part.Workload != workload {
			c.fail(at+"workload", "the primary is %.80q, but the address names %q", part.Workload, workload)
		}
	}
	if len(list) > 0 && primaries == 0 {
		c.fail("components", "none has the role primary: exactly one must")
	}
}

func (c *checker) setup(s Setup) {
	c.check("setup.path", checkSetupPath(s.Path))
	if len(s.Sections) > maxParts {
		c.fail("setup.sections", "there are %d, and the limit is %d", len(s.Sections), maxParts)
		return
	}
	keys := map[string]bool{}
	for i, section := range s.Sections {
		at := fmt.Sprintf("setup.sections[%d].", i)
		c.label(at+"key", section.Key, keys)
		c.length(at+"title", section.Title, 60)
		c.check(at+"target", CheckTarget(section.Target))
	}
}

func (c *checker) ui(ui UI, key, origin string) {
	for i, tile := range ui.Tiles {
		if at := fmt.Sprintf("ui.tiles[%d]", i); tile.Usable() {
			c.check(at+".target", CheckTarget(tile.Target))
		} else {
			c.found.Warnf(c.source, at, "is skipped: it needs a key and a title")
		}
	}
	for i, slot := range ui.Slots {
		if at := fmt.Sprintf("ui.slots[%d]", i); !slot.Usable() {
			c.found.Warnf(c.source, at, "is skipped: it needs a slot, a label and a url")
		} else if field, err := slot.Check(origin, ProxyPrefix+key+"/"); err != nil {
			c.check(at+"."+field, err)
		}
	}
}
