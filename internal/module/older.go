package module

import (
	"cmp"

	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// This file reads the older forms of TAPPaaS's modules and catalogs.

// olderNames gives the name that a field had before.
var olderNames = map[string]string{"moduleSource": "location", "environment": "variant", "tier": "stack"}

// field reads a text under its name, or else under its older name.
func field(doc *jsondoc.Object, name string) string {
	return cmp.Or(doc.String(name), doc.String(olderNames[name]))
}

// CurrentName returns the name that a field has today.
func CurrentName(key string) string {
	for name, older := range olderNames {
		if key == older {
			return name
		}
	}
	return key
}

// hasOlderShape reports whether a file is a module of the time before kind, moduleSource and dependsOn.
func (m Module) hasOlderShape() bool {
	_, located := m.Doc.Get(olderNames["moduleSource"]).(string)
	return located || m.Fields.String("vmname") != "" && !site.IsBackupPeer(File(m.Name))
}

// aliases pairs the two names of the provider that was renamed.
var aliases = map[string]string{"firewall": "network", "network": "firewall"}

// olderName is the name that a catalog's module had before, or "".
func olderName(entry *jsondoc.Object) string { return entry.String("legacyName") }
