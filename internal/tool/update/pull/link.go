package pull

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// Link puts a link to each shared script in bin_dir, and removes the links to scripts that are gone.
// A file that is not a link, such as a component, is never replaced.
func Link(env local.Env, s site.Site) error {
	bin := env.Settings.BinDir
	for name, script := range s.SharedScripts() {
		if err := link(env, script, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	present, err := files.Matching(bin, "*.sh")
	for _, path := range present {
		target, _ := os.Readlink(path)
		ours := slices.ContainsFunc(s.Repositories, func(r site.Repository) bool { return strings.HasPrefix(target, r.Path+"/") })
		if ours && !files.Exists(path) {
			err = errors.Join(err, files.Remove(path))
		}
	}
	return err
}

func link(env local.Env, script, path string) error {
	switch current, err := os.Readlink(path); {
	case current == script:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		env.Log.Warnf("%s is not linked, since %s is a regular file", script, path)
		return nil
	}
	if err := files.MakeDir(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.Symlink(script, path)
}
