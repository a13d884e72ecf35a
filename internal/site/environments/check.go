package environments

import (
	"path/filepath"
	"strings"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/schema"
)

var environmentSchema = schema.Named("environment")

// Check validates an environment that was read from path.
func (r References) Check(path string, doc *jsondoc.Object) finding.List {
	found := environmentSchema.Check(path, doc)
	if name, file := doc.String("name"), strings.TrimSuffix(filepath.Base(path), ".json"); name != "" && name != file {
		found.Errorf(path, "name", "is %q, and must be %q like its file", name, file)
	}
	if r.ZoneOf(doc) == "" {
		found.Errorf(path, "network.zone", "is missing: give the name of a zone")
	}
	found = append(found, r.CheckZone(path, "network.zone", r.ZoneOf(doc))...)
	return append(found, r.CheckOrganization(path, "ownerOrg", doc.String("ownerOrg"))...)
}

// CheckZone checks a field that names a zone.
func (r References) CheckZone(path, field, name string) (found finding.List) {
	if r.Zones != nil {
		found.Unknown(path, field, "zone", name, r.Zones.Names(), "name one of zones.json, or add it with 'mothership network add'")
	}
	return found
}

// CheckOrganization checks a field that names an organization.
func (r References) CheckOrganization(path, field, name string) (found finding.List) {
	if r.Organizations != nil {
		found.Unknown(path, field, "organization", name, r.Organizations, "add it with 'mothership identity org add'")
	}
	return found
}

// CheckEnvironment checks a field that names an environment. mgmt is always there.
func (r References) CheckEnvironment(path, field, name string) (found finding.List) {
	if r.Environments != nil && name != Management {
		found.Unknown(path, field, "environment", name, r.Environments, "add it with 'mothership environment add'")
	}
	return found
}
