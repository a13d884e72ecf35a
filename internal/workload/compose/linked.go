package compose

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/files"
)

// A guard holds the files that `include` and `extends` name to the limits. compose-go offers it each of them as to a
// loader of remote files, and it takes only one that is to be refused.
type guard struct {
	// dirs are those of the files so far, since compose-go does not say which a path is relative to.
	dirs    []string
	checked map[string]bool
	refusal error
}

func (g *guard) Accept(name string) bool {
	for _, dir := range g.dirs {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		if g.refusal != nil || g.checked[path] || !files.Exists(path) {
			continue
		}
		g.checked[path] = true
		if _, g.refusal = read(path); !slices.Contains(g.dirs, filepath.Dir(path)) {
			g.dirs = append(g.dirs, filepath.Dir(path))
		}
	}
	return g.refusal != nil
}

func (g *guard) Load(context.Context, string) (string, error) { return "", g.refusal }

func (*guard) Dir(string) string { return "" }

// checkEnvFiles refuses an env_file that compose-go would misread, or read without end.
func checkEnvFiles(services types.Services) error {
	checked := map[string]bool{os.DevNull: true}
	for _, name := range slices.Sorted(maps.Keys(services)) {
		for _, file := range services[name].EnvFiles {
			if checked[file.Path] || !files.Exists(file.Path) {
				continue
			}
			checked[file.Path] = true
			text, err := files.Read(file.Path)
			if err == nil {
				err = checkEnv(file.Path, text)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func checkEnv(path string, text []byte) error {
	switch {
	case !utf8.Valid(text):
		return fmt.Errorf("%s: not UTF-8 text: save the file as UTF-8", path)
	case strings.Contains(strings.ReplaceAll(string(text), "\r\n", ""), "\r"):
		return fmt.Errorf("%s: a line ends in a carriage return alone: save the file with LF or CRLF", path)
	}
	return nil
}
