// Package module reads deployed modules and their releases, merges the two, and orders modules by their dependencies.
// It runs nothing; lifecycle does.
package module

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// ControlPlane is the name of the built-in module that stands for Mothership itself.
const ControlPlane = "tappaas-cicd"

// TimeLayout is the form of installTime and updateTime.
const TimeLayout = "20060102-15:04:05"

// A Module is one deployed instance, or a release read as one.
type Module struct {
	Name string
	// Raw is the file as it was read, Doc its content, and Fields that content with the nested form flattened.
	Raw    []byte
	Doc    *jsondoc.Object
	Fields *jsondoc.Object
}

// File is the name of a module's file in the config root.
func File(name string) string { return name + ".json" }

// OrigFile is the name of the file that keeps the release last merged into a module.
func OrigFile(name string) string { return File(name) + ".orig" }

// CheckName refuses a name that would lead outside the config root, or onto a file with another meaning.
func CheckName(name string) error {
	if site.IsReserved(File(name)) {
		return fmt.Errorf("%q cannot be the name of a module: %s is a reserved file", name, File(name))
	}
	return site.CheckName("module", name)
}

// Parse reads a module from the bytes of the file at path.
func Parse(name, path string, raw []byte) (Module, error) {
	doc, err := jsondoc.Parse(path, raw)
	if err != nil {
		return Module{}, err
	}
	m := Module{Name: name, Raw: raw, Doc: doc, Fields: Flatten(doc)}
	// A list that is misread as empty would remove services, so these are never read leniently.
	var found finding.List
	for _, key := range []string{"dependsOn", "integratesWith"} {
		if doc.Get(key) != nil && doc.Array(key) == nil {
			found.Errorf(path, key, `must be a list such as ["provider:service"]`)
		}
		for i, item := range doc.Array(key) {
			text, _ := item.(string)
			if err := Dependency(text).check(); err != nil {
				found.Errorf(path, fmt.Sprintf("%s[%d]", key, i), "%s", err)
			}
		}
	}
	return m, found.Err()
}

// ReadFile reads a module from any file.
func ReadFile(name, path string) (Module, error) {
	raw, err := files.Read(path)
	if err != nil {
		return Module{}, err
	}
	return Parse(name, path, raw)
}

// Read reads a deployed module.
func Read(root site.Root, name string) (Module, error) {
	m, found, err := Find(root, name)
	if err == nil && !found {
		err = fmt.Errorf("module %q is not installed%s", name, finding.Suggest(name, Names(root)))
	}
	return m, err
}

// Find is Read for a module that need not be there.
func Find(root site.Root, name string) (m Module, found bool, err error) {
	if err := CheckName(name); err != nil {
		return Module{}, false, err
	}
	m, err = ReadFile(name, root.Path(File(name)))
	if errors.Is(err, fs.ErrNotExist) {
		return Module{}, false, nil
	}
	return m, err == nil && m.isModule(), err
}

// isModule tells a module from other JSON by its shape.
func (m Module) isModule() bool {
	return m.hasOlderShape() || m.Doc.String("kind") == "module" || m.Doc.String("moduleSource") != "" ||
		m.Doc.Array("dependsOn") != nil || m.Doc.Array("integratesWith") != nil || m.Doc.Array("provides") != nil
}

// Unreadable is a file that may be a module and cannot be read.
type Unreadable struct {
	Name string
	Err  error
}

// List reads every deployed module, sorted by name.
func List(root site.Root) (modules []Module, unreadable []Unreadable, err error) {
	paths, err := files.Matching(root.Dir, "*.json")
	for _, path := range paths {
		file := filepath.Base(path)
		if site.IsReserved(file) {
			continue
		}
		name := strings.TrimSuffix(file, ".json")
		m, err := ReadFile(name, path)
		if err == nil && m.isModule() {
			err = CheckName(name)
		}
		switch {
		case errors.Is(err, jsondoc.ErrNotObject) && !files.Exists(path+".orig"):
		case site.IsBackupPeer(file) && !files.Exists(path+".orig"):
		case err != nil:
			unreadable = append(unreadable, Unreadable{name, err})
		case m.isModule():
			modules = append(modules, m)
		}
	}
	slices.SortFunc(modules, func(a, b Module) int { return cmp.Compare(a.Name, b.Name) })
	return modules, unreadable, err
}

// Names lists the deployed modules that can be read, for completion and suggestions.
func Names(root site.Root) (names []string) {
	modules, _, _ := List(root)
	for _, m := range modules {
		names = append(names, m.Name)
	}
	return names
}

// Source is the folder of the module's release and scripts, or "".
func (m Module) Source() string {
	return field(m.Doc, "moduleSource")
}

// Environment is the environment that the module was installed in, or "".
func (m Module) Environment() string {
	return field(m.Doc, "environment")
}

// Version is the version of the release.
func (m Module) Version() string { return m.Fields.String("version") }

// Host is the name under which a guest is reached.
func (m Module) Host() string {
	return fmt.Sprintf("%s.%s.internal", m.GuestName(), m.Zone(0))
}

// PinField holds the reason, or just true, while a module is kept out of the sweep.
const PinField = "pinned"

// PublicAgreedField is true if the owner has asked for public access, and not only the release.
const PublicAgreedField = "proxyPublicAgreed"

// AllowField lists what the owner has let the module have of the host.
const AllowField = "allow"

// Pin returns why the module is kept out of the sweep, or "".
func (m Module) Pin() string {
	if !m.Doc.Bool(PinField, true) {
		return ""
	}
	return m.Doc.String(PinField)
}

func (m Module) status() string { return strings.ToLower(strings.TrimSpace(m.Fields.String("status"))) }

// Archived reports whether the module was deleted, with its config and data kept.
func (m Module) Archived() bool { return m.status() == "archived" }

// Managed reports whether the module should run, under our care.
func (m Module) Managed() bool { return !m.Archived() && m.status() != "external" }

// HasGuest reports whether the module lives in a virtual machine or a system container.
func (m Module) HasGuest() bool { return slices.ContainsFunc(m.Dependencies(), Dependency.IsGuest) }

// VMID is the number of the module's guest, or 0.
func (m Module) VMID() int { return m.Fields.Int("vmid", 0) }

// Dormant returns why the sweep passes the module by, or "".
func (m Module) Dormant() string {
	switch {
	case !m.Managed():
		return "its status is " + m.status()
	case m.Pin() != "":
		return "it is pinned: " + m.Pin()
	}
	return ""
}
