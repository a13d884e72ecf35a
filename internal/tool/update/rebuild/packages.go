package rebuild

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nix-community/go-nix/pkg/storepath"

	"mothership/internal/site/runlog"
)

// changes lists the packages that differ between two systems.
func (m machine) changes(ctx context.Context, from, to string) ([]runlog.PackageChange, error) {
	before, err := m.run(ctx, "nix-store", "--query", "--requisites", from)
	if err != nil {
		return nil, err
	}
	after, err := m.run(ctx, "nix-store", "--query", "--requisites", to)
	if err != nil {
		return nil, err
	}
	return diff(packagesIn(before.Stdout), packagesIn(after.Stdout)), nil
}

// A package has a version in its name, unlike a generated file. The name of a further output, such as -bin, may follow.
var versioned = regexp.MustCompile(`^(.+?)-([0-9].*?)(-[a-z]+)?$`)

// packages holds, by a package's name, the version of each of its store paths.
type packages map[string]map[string]string

func packagesIn(closure string) packages {
	found := packages{}
	for path := range strings.FieldsSeq(closure) {
		parsed, err := storepath.FromString(filepath.Base(path))
		if err != nil {
			continue
		}
		if match := versioned.FindStringSubmatch(parsed.Name); match != nil {
			if found[match[1]] == nil {
				found[match[1]] = map[string]string{}
			}
			found[match[1]][path] = match[2]
		}
	}
	return found
}

func (p packages) versions(name string) string {
	return strings.Join(slices.Compact(slices.Sorted(maps.Values(p[name]))), ", ")
}

func diff(before, after packages) (changes []runlog.PackageChange) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !maps.Equal(before[name], after[name]) {
			changes = append(changes, runlog.PackageChange{Name: name, From: before.versions(name), To: after.versions(name)})
		}
	}
	return changes
}
