package site

import (
	"fmt"
	"net/mail"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/schema"
)

var siteSchema = schema.Named("site")

// Validate checks a site.json that was read from path.
func (r Root) Validate(path string, doc *jsondoc.Object) finding.List {
	_, schedule := ParseSchedule(path, doc)
	_, repositories := r.repositories(path, doc)
	found := append(append(siteSchema.Check(path, doc), schedule...), repositories...)
	if email := doc.String("email"); email == "" {
		found.Warnf(path, "email", "is missing, so no mail tells you when an update fails")
	} else if err := CheckEmail(email); err != nil {
		found.Errorf(path, "email", "%s", err)
	}
	seen := map[string]bool{}
	for i, node := range doc.Object("hardware").Objects("nodes") {
		if seen[node.String("name")] {
			found.Errorf(path, fmt.Sprintf("hardware.nodes[%d].name", i), "%q is listed twice: keep one", node.String("name"))
		}
		seen[node.String("name")] = true
	}
	if primary, places := doc.String("primaryLocation"), doc.Object("locations"); primary != "" && !places.Has(primary) {
		found.Errorf(path, "primaryLocation", "%q is not among locations%s", primary, finding.Suggest(primary, places.Keys()))
	}
	if !doc.Has("defaultEnvironment") {
		found.Warnf(path, "defaultEnvironment", "is missing: the next update sets it to the owner")
	}
	return found
}

// CheckEmail accepts one plain address: no name, no list, and nothing that could add a mail header.
func CheckEmail(email string) error {
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email {
		return fmt.Errorf("%q is not one plain mail address", email)
	}
	return nil
}
