package module

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/finding"
	"mothership/internal/jsondoc"
	"mothership/internal/site/schema"
)

var moduleSchema, catalogSchema = schema.Named("module"), schema.Named("catalog")

// KnownFields lists the fields that any module may have.
func KnownFields() []string { return moduleSchema.Fields().Keys() }

// IsListField reports whether a field is known to hold a list.
func IsListField(key string) bool {
	field := moduleSchema.Fields().Object(key)
	return field.String("$ref") == "#/definitions/list" || slices.Contains([]string{"dependsOn", "integratesWith", "provides"}, key)
}

// Check validates the module on its own, as read from path. It refuses junk, and only warns about the unusual.
func (m Module) Check(path string) finding.List {
	found := append(moduleSchema.Check(path, m.Fields), m.checkBlocks(path)...)
	known, recognised := moduleSchema.Fields(), false
	for _, key := range m.Fields.Keys() {
		if recognised = recognised || known.Has(key); !known.Has(key) && !jsondoc.IsComment(key) {
			found.Warnf(path, key, "unknown key%s; only the module's own scripts can use it", finding.Suggest(key, known.Keys()))
		}
	}
	if !recognised {
		found.Errorf(path, "", `has no field of a module: start with "version" and "dependsOn"`)
	}
	if m.Requires("cluster:vm") && m.Requires("cluster:lxc") {
		found.Errorf(path, "dependsOn", "has both cluster:vm and cluster:lxc: keep one")
	}
	if kind := strings.ToLower(m.Fields.String("imageType")); (kind == "iso" || kind == "img") && m.Fields.String("imageLocation") == "" {
		found.Errorf(path, "imageLocation", "is missing: say where the %s image is found", kind)
	}
	if node := m.Fields.String("HANode"); node != "" && node == m.Fields.String("node") {
		found.Errorf(path, "HANode", "is the same as node: name another node to fail over to")
	}
	if !slices.Contains([]string{"", "development", "testing", "production", "deprecated", "archived", "external"}, m.status()) {
		found.Warnf(path, "status", "%q is not Development, Testing, Production, Deprecated, archived or external", m.Fields.String("status"))
	}
	if m.HasGuest() && m.VMID() == 0 && m.Fields.String("vmid") == "" {
		found.Warnf(path, "vmid", "is missing: its guest needs a number")
	}
	return found
}

// checkBlocks checks the nested form.
func (m Module) checkBlocks(path string) (found finding.List) {
	for _, name := range blocks(m.Doc) {
		block := Dependency(name)
		alias := Dependency(aliases[block.Provider()] + ":" + block.Service())
		if declared := m.Dependencies(); !slices.Contains(declared, block) && !slices.Contains(declared, alias) && !jsondoc.IsComment(name) {
			found.Errorf(path, "config."+name, "is no dependency of the module: add it to dependsOn, or move these fields")
		}
		for key, value := range m.Doc.Object("config").Object(name).All() {
			for _, other := range holders(m.Doc, key) {
				switch field := "config." + name + "." + key; {
				case other == m.Doc.Object("config").Object(name) || jsondoc.IsComment(key):
				case jsondoc.Equal(other.Get(key), value):
					found.Warnf(path, field, "is given twice: keep one")
				default:
					found.Errorf(path, field, "is given twice, with different values: keep one")
				}
			}
		}
	}
	return found
}

// IsFork reports whether the module claims to be part of the platform without being official.
func (m Module) IsFork() bool {
	return strings.EqualFold(m.Fields.String("tier"), "foundation") && !strings.EqualFold(cmp.Or(m.Fields.String("source"), "official"), "official")
}

// Resolved returns the flattened fields, with the defaults of those that it lacks.
func (m Module) Resolved() *jsondoc.Object {
	fields, known := m.Fields.Clone(), moduleSchema.Fields()
	for _, key := range known.Keys() {
		field := known.Object(key)
		used := !field.Has("usedBy") || slices.ContainsFunc(m.Dependencies(), func(d Dependency) bool { return slices.Contains(field.Strings("usedBy"), string(d)) })
		if used && field.Has("default") && fields.Get(key) == nil {
			fields.Set(key, field.Get("default"))
		}
	}
	if m.HasGuest() && fields.String("vmname") == "" {
		fields.Set("vmname", m.Name)
	}
	return fields
}

// IsCatalog tells a catalog from a module.
func IsCatalog(doc *jsondoc.Object) bool {
	return slices.ContainsFunc(catalogSchema.Fields().Keys(), doc.Has)
}

// CheckCatalog validates a catalog that was read from path. With a checkout, it also looks for each module's file.
func CheckCatalog(path string, doc *jsondoc.Object, checkout string) finding.List {
	found, seen := catalogSchema.Check(path, doc), map[string]bool{}
	for _, section := range catalogSchema.Fields().Keys() {
		for i, entry := range doc.Objects(section) {
			field, name, file := fmt.Sprintf("%s[%d]", section, i), entry.String("moduleName"), entry.String("moduleJson")
			switch {
			case file == "":
			case !filepath.IsLocal(file):
				found.Errorf(path, field+".moduleJson", "%q leads outside the repository: give a path from its root", file)
			case checkout != "" && !files.Exists(filepath.Join(checkout, file)):
				found.Warnf(path, field+".moduleJson", "%s does not exist, so %q cannot be added", file, name)
			case seen[name]:
				found.Warnf(path, field+".moduleName", "%q is listed twice, and the first wins", name)
			}
			seen[name] = true
		}
	}
	return found
}
