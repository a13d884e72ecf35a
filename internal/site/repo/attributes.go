package repo

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitattributes"

	"mothership/internal/files"
	"mothership/internal/files/finding"
)

// attributes are those of .gitattributes that change a file on its way to the disk.
// Each is its value, "set", "unset", or "" where no line names it.
type attributes struct{ text, eol, filter, encoding string }

func (a *attributes) set(attribute gitattributes.Attribute) {
	value := attribute.Value()
	if attribute.IsSet() {
		value = "set"
	} else if attribute.IsUnset() {
		value = "unset"
	}
	switch attribute.Name() {
	case "text":
		a.text = value
	case "binary":
		if attribute.IsSet() {
			a.text = "unset"
		}
	case "eol":
		a.eol = value
	case "filter":
		a.filter = value
	case "working-tree-encoding":
		a.encoding = attribute.Value()
	}
}

func (a attributes) wantsCRLF() bool { return a.eol == "crlf" && a.text != "unset" }

// onDisk gives a stored file the line endings that git would.
func (a attributes) onDisk(stored []byte) []byte {
	if !a.wantsCRLF() || a.text == "auto" && bytes.ContainsAny(stored, "\x00\r") {
		return stored
	}
	return bytes.ReplaceAll(withLF(stored), []byte("\n"), []byte("\r\n"))
}

func withLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

// applyAttributes gives each file its attributes. A later line wins, which go-git's own matcher has the wrong way round.
func (r revision) applyAttributes() error {
	rules, err := r.attributeRules()
	for name, e := range r.entries {
		if e.isLink() || e.isSubmodule() {
			continue
		}
		parts := strings.Split(name, "/")
		for _, rule := range rules {
			if rule.Pattern.Match(parts) {
				for _, attribute := range rule.Attributes {
					e.set(attribute)
				}
			}
		}
		r.entries[name] = e
	}
	return err
}

// attributeRules reads every .gitattributes, the outermost first. As in git, a faulty line and a pattern of a folder match nothing.
func (r revision) attributeRules() (rules []gitattributes.MatchAttribute, err error) {
	names := slices.DeleteFunc(r.paths(), func(name string) bool { return path.Base(name) != ".gitattributes" })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, name := range names {
		content, err := r.content(name)
		if err != nil {
			return nil, err
		}
		parts := strings.Split(name, "/")
		for _, line := range files.Lines(bytes.TrimPrefix(content, []byte("\uFEFF"))) {
			rule, err := gitattributes.ParseAttributesLine(line, parts[:len(parts)-1], false)
			if err == nil && rule.Pattern != nil && !strings.HasSuffix(rule.Name, "/") {
				rules = append(rules, rule)
			}
		}
	}
	return rules, nil
}

// refuseConversions fails if the revision has files that only git, with a further program, could turn into their real content.
func (r revision) refuseConversions() error {
	for _, conversion := range []struct {
		name  string
		needs func(entry) bool
	}{
		{"Git LFS", r.isLFSPointer},
		{"git-crypt", func(e entry) bool { return strings.HasPrefix(e.filter, "git-crypt") }},
		{"working-tree-encoding", func(e entry) bool { return e.encoding != "" && !strings.EqualFold(e.encoding, "UTF-8") }},
	} {
		affected := slices.DeleteFunc(r.paths(), func(name string) bool { return !conversion.needs(r.entries[name]) })
		if len(affected) > 0 {
			return fmt.Errorf("%s uses %s, which Mothership does not support, for: %s. Commit these as plain files, or remove them",
				r, conversion.name, finding.Some(affected))
		}
	}
	return nil
}

// isLFSPointer looks at the content, since a file that was committed before its attribute is a plain one.
func (r revision) isLFSPointer(e entry) bool {
	if e.filter != "lfs" {
		return false
	}
	stored, _ := r.checkout.blob(e.hash) // writing the file reports that
	return bytes.HasPrefix(stored, []byte("version https://git-lfs.github.com/spec/"))
}
