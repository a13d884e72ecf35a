package module

import (
	"cmp"
	"slices"
	"strings"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site/schema"
)

var moduleSchema, catalogSchema = schema.Named("module"), schema.Named("catalog")

// Check validates the module on its own, as read from path. It refuses junk, and only warns about the unusual.
func (m Module) Check(path string, known Known) finding.List {
	found := append(moduleSchema.Check(path, m.Fields), m.checkBlocks(path)...)
	recognised := false
	for _, key := range m.Fields.Keys() {
		if recognised = recognised || known.Has(key); !known.Has(key) && !jsondoc.IsComment(key) {
			found.Warnf(path, key, "unknown key%s; only the module's own scripts can use it", finding.Suggest(key, known.Names()))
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
		block := dependencyOf(name)
		alias := Dependency(aliases[block.Provider()] + ":" + block.Service())
		if declared := m.Dependencies(); !slices.Contains(declared, block) && !slices.Contains(declared, alias) && !jsondoc.IsComment(name) {
			found.Errorf(path, "config."+name, "is not a dependency of the module: add it to dependsOn, or move these fields")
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
