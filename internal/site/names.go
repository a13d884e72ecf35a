package site

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$`)

// CheckName refuses a name that could not safely be part of a file name or a command line.
func CheckName(what, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot be the name of a %s: use up to 100 letters, digits, '-', '_' and '.', and start with a letter or digit", name, what)
	}
	return nil
}

var reserved = []string{
	SiteFile, ResultFile, "zones.json", "zones.*.json", "switch-configuration-*.json", "module-fields.json",
	"cert-refids.json", "configuration.json",
}

// IsReserved reports whether a file at the top of the config root is a reserved file, and so is never a module.
func IsReserved(file string) bool { return matchesAny(reserved, file) }

// IsBackupPeer reports whether a file at the top of the config root is named as backup peers are.
func IsBackupPeer(file string) bool {
	return matchesAny([]string{"remote-*.json", "external-*.json", "push-*.json"}, file)
}

func matchesAny(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := filepath.Match(pattern, strings.ToLower(file))
		return ok
	})
}
