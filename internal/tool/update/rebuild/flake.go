package rebuild

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site/hostflake"
	"mothership/internal/tool/update/privilege"
)

// flakeDir is the real folder of the host's flake, or "" if the flake is not on this machine.
func (m machine) flakeDir() string {
	defer privilege.Raise()()
	return hostflake.Dir(m.Flake)
}

// flake is the host's flake as Nix gets it. Some versions of Nix do not follow a link to its folder.
func (m machine) flake() string {
	location, _, _ := strings.Cut(m.Flake, "#")
	if !filepath.IsAbs(location) || strings.Contains(location, "?") {
		return m.Flake
	}
	return m.flakeDir() + strings.TrimPrefix(m.Flake, location)
}

// gitConfig lets root's Nix read the checkouts that hold these real folders, although other users own them.
func gitConfig(dirs ...string) string {
	config := "[safe]\n"
	for _, dir := range dirs {
		if top, found := checkoutAround(dir); found {
			quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(top)
			config += fmt.Sprintf("\tdirectory = \"%s\"\n\tdirectory = \"%[1]s/.git\"\n", quoted)
		}
	}
	return config
}

func checkoutAround(dir string) (top string, found bool) {
	for top = dir; filepath.IsAbs(top) && top != "/"; top = filepath.Dir(top) {
		if files.Exists(filepath.Join(top, ".git")) {
			return top, true
		}
	}
	return "", false
}

var nixBefore231 = regexp.MustCompile(`\(Nix\) 2\.([0-9]|[12][0-9]|30)([^0-9]|$)`)

// override returns the flags that give the host's flake this source as its control plane, with the nixpkgs that the source locks.
func (m machine) override(ctx context.Context, source string) []string {
	flags := []string{"--override-input", m.FlakeInput, source}
	// An older Nix would keep the nixpkgs of the host's lock file. A newer one does not need the flag, which is deprecated.
	if version, _ := m.run(ctx, "nix", "--version"); nixBefore231.MatchString(version.Stdout) {
		flags = append(flags, "--update-input", m.FlakeInput)
	}
	return flags
}
