// Package migrate runs the config migrations that a site has not had yet. migrations/README.md is their contract.
//
// A migration that fails leaves the config as it was before that migration.
package migrate

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
	"mothership/migrations"
)

// Folder is where the control plane's checkout keeps its migrations.
const Folder = "migrations"

// A Migration is one script, with what the ledger says of it.
type Migration struct {
	Number  string `json:"number"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Status is pending, or the ledger's applied, baseline or rerun.
	Status string `json:"status"`
	Date   string `json:"date,omitempty"`
}

const pending = "pending"

// A Set is the migrations of one release.
type Set struct {
	scripts fs.FS
	dir     string // "" unless the scripts are files on disk
	commit  string
}

// Current returns the migrations of the control plane's checkout, else the installed copy.
func Current(env local.Env, s site.Site) Set {
	if r, ok := env.ControlPlane(s); ok {
		if dir := filepath.Join(r.Path, Folder); files.Exists(dir) {
			set := Set{scripts: os.DirFS(dir), dir: dir, commit: "unknown"}
			if commit, _, err := repo.Head(r); err == nil {
				set.commit = repo.Short(commit)
			}
			return set
		}
	}
	return Of(migrations.Scripts)
}

// Of returns the migrations among some files.
func Of(scripts fs.FS) Set { return Set{scripts: scripts, commit: "unknown"} }

var scriptName = regexp.MustCompile(`^[0-9]{4}-[A-Za-z0-9][A-Za-z0-9._-]*\.sh$`)

// List returns every migration, in order.
func (set Set) List(root site.Root) ([]Migration, error) {
	applied, err := readLedger(root)
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(set.scripts, "[0-9]*.sh")
	if err != nil {
		return nil, err
	}
	list := []Migration{}
	for i, name := range names {
		if !scriptName.MatchString(name) {
			return nil, fmt.Errorf("%s: a migration's name must be NNNN-slug.sh", filepath.Join(set.dir, name))
		}
		m := Migration{Number: name[:4], Name: strings.TrimSuffix(name, ".sh"), Status: pending}
		if i > 0 && list[i-1].Number == m.Number {
			return nil, fmt.Errorf("migrations %s and %s have the same number", list[i-1].Name, m.Name)
		}
		script, err := fs.ReadFile(set.scripts, name)
		if err != nil {
			return nil, err
		}
		if lines := strings.SplitN(string(script), "\n", 3); len(lines) > 1 {
			_, summary, _ := strings.Cut(lines[1], " — ")
			m.Summary = strings.TrimSpace(summary)
		}
		if entry, ok := applied[m.Number]; ok {
			m.Status, m.Date = entry.how, entry.date
		}
		list = append(list, m)
	}
	return list, nil
}

// Pending returns the migrations that the ledger lacks, in order. Without a ledger that is all of them.
func (set Set) Pending(root site.Root) ([]Migration, error) {
	all, err := set.List(root)
	list := []Migration{}
	for _, m := range all {
		if m.Status == pending {
			list = append(list, m)
		}
	}
	return list, err
}

// onDisk gives the scripts a folder that bash can read them from, until remove is called.
func (set Set) onDisk() (dir string, remove func(), err error) {
	if set.dir != "" {
		return set.dir, func() {}, nil
	}
	if dir, err = os.MkdirTemp("", "migrations-"); err != nil {
		return "", func() {}, err
	}
	return dir, func() { _ = os.RemoveAll(dir) }, os.CopyFS(dir, set.scripts)
}
