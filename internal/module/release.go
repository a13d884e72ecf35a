package module

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// An Upgrade is a deployed module beside what its release would make of it.
type Upgrade struct {
	Current, Release, Merged Module
	// Orig is the content of the release last merged, or nil.
	Orig []byte
	// Dir holds the release and its scripts.
	Dir string
}

// Upgrade merges the module's release into it, in memory. read fetches the release file, and is usually files.Read.
func (m Module) Upgrade(root site.Root, s site.Site, read func(path string) ([]byte, error)) (Upgrade, error) {
	path, err := m.ReleaseFile(s)
	if err != nil {
		return Upgrade{}, err
	}
	u := Upgrade{Current: m, Merged: m, Dir: filepath.Dir(path)}
	if u.Release, err = m.ReadRelease(path, read); err != nil {
		return Upgrade{}, err
	}
	if u.Release.Fields.Has(PublicAgreedField) {
		return Upgrade{}, fmt.Errorf("%s: %s: only the site's owner can agree to public access: remove the field from the release", path, PublicAgreedField)
	}
	base, origPath := u.Release.Doc, root.Path(OrigFile(m.Name))
	if u.Orig, err = files.Read(origPath); err == nil {
		base, err = jsondoc.Parse(origPath, u.Orig)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Upgrade{}, err
	}
	u.Merged, err = m.mergedWith(base, u.Release.Doc)
	return u, err
}

// ReadRelease reads the file of a release as a module. read is usually files.Read.
func ReadRelease(name, path string, read func(path string) ([]byte, error)) (Module, error) {
	raw, err := read(path)
	if err != nil {
		return Module{}, ExplainMissingRelease(path, err)
	}
	if IsComposeFile(path) {
		raw = []byte(composeRelease)
	}
	release, err := Parse(name, path, raw)
	if err == nil && release.Fields.Has(AllowField) && release.Requires(TopologyService) {
		err = fmt.Errorf("%s: %s: only the site's owner can give that consent, with --allow: remove the field from the release", path, AllowField)
	}
	return release, err
}

// FromDoc makes a module of a document that is about to be written.
func FromDoc(name string, doc *jsondoc.Object) (Module, error) {
	raw, err := jsondoc.Format(doc)
	if err != nil {
		return Module{}, err
	}
	return Parse(name, File(name), raw)
}

// Dir is the folder of the module's scripts.
func (m Module) Dir(s site.Site) (string, error) {
	if dir := m.Source(); dir != "" {
		return dir, nil
	}
	path, err := m.ReleaseFile(s)
	return filepath.Dir(path), err
}

// ReleaseFile finds the file that a deployed module follows. Its scripts lie beside it.
func (m Module) ReleaseFile(s site.Site) (string, error) {
	plain := strings.TrimSuffix(m.Name, "-"+m.Environment())
	dir := m.Source()
	if dir == "" {
		entry, err := lookupIn(s.Trusted(), plain)
		if err != nil {
			return "", fmt.Errorf("it has no moduleSource: %w", err)
		}
		return entry.Path, nil
	}
	if m.FromStore() {
		return filepath.Join(dir, appstore.ConfigFile), nil
	}
	for _, file := range []string{m.Doc.String(FileField), File(m.Name), File(plain), File(filepath.Base(dir))} {
		if path := filepath.Join(dir, file); filepath.IsLocal(file) && files.Exists(path) {
			return path, nil
		}
	}
	entries, _ := Catalogs(s)
	for _, entry := range entries {
		if filepath.Dir(entry.Path) == filepath.Clean(dir) {
			return entry.Path, nil
		}
	}
	return "", fmt.Errorf("its release file %s is missing: if the module has moved, correct moduleSource in %s",
		filepath.Join(dir, cmp.Or(m.Doc.String(FileField), File(plain))), File(m.Name))
}

// Completed gives the module the fields that it lacks, and that the release last merged has.
func (m Module) Completed(root site.Root) (Module, error) {
	released, err := jsondoc.Read(root.Path(OrigFile(m.Name)))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return m, err
	}
	return m.mergedWith(released, released)
}

// mergedWith keeps the module's very bytes if the merge changes nothing.
func (m Module) mergedWith(base, next *jsondoc.Object) (Module, error) {
	if merged := Merge(base, m.Doc, next); !jsondoc.Equal(merged, m.Doc) {
		return FromDoc(m.Name, merged)
	}
	return m, nil
}

// ExplainMissingRelease adds the way out to the error of a release file that a catalog lists and the checkout lacks.
func ExplainMissingRelease(path string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("the catalog lists %s, but the checkout has no such file: commit and push it, then pull with 'update-tappaas pull'", path)
}
