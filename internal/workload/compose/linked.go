package compose

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"

	"mothership/internal/files"
)

// A guard holds the files that `include` and `extends` name to the limits, and notes them as inputs.
// compose-go offers it each of them as to a loader of remote files, and it takes only one that is to be refused.
type guard struct {
	*converter
	variables types.Mapping
	// dirs are those of the files so far, since compose-go does not say which a path is relative to.
	dirs    []string
	checked map[string]bool
	refusal error
}

func (g *guard) Accept(name string) bool {
	for _, path := range g.candidates(name) {
		g.inputs[path] = true
		if g.refusal != nil || g.checked[path] || !files.Exists(path) {
			continue
		}
		g.checked[path] = true
		text, err := read(path)
		g.refusal = cmp.Or(err, g.enter(filepath.Dir(path)), g.checkIncludes(text))
	}
	return g.refusal != nil
}

// candidates lists the paths that a name may stand for.
func (g *guard) candidates(name string) (paths []string) {
	if filepath.IsAbs(name) {
		return []string{name}
	}
	for _, dir := range g.dirs {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// enter notes a folder that paths may be relative to, and whose .env an included project reads.
func (g *guard) enter(dir string) error {
	if slices.Contains(g.dirs, dir) || !files.Exists(dir) {
		return nil
	}
	g.dirs = append(g.dirs, dir)
	return g.checkEnvFile(filepath.Join(dir, ".env"))
}

// checkIncludes follows the keys of `include` that compose-go offers to no loader.
func (g *guard) checkIncludes(text []byte) (err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		var document struct{ Include []any }
		if decoder.Decode(&document) != nil { // at the end, or at a mistake that compose-go names
			break
		}
		for _, item := range document.Include {
			long, _ := item.(map[string]any)
			for _, path := range g.pathsOf(long["env_file"]) {
				err = cmp.Or(err, g.checkEnvFile(path))
			}
			for _, dir := range g.pathsOf(long["project_directory"]) {
				err = cmp.Or(err, g.enter(dir))
			}
		}
	}
	return err
}

// pathsOf lists the paths that a text, or a list of texts, may stand for.
func (g *guard) pathsOf(value any) (paths []string) {
	switch v := value.(type) {
	case string:
		name, _ := template.Substitute(v, g.variables.Resolve) // compose-go names a mistake
		return g.candidates(name)
	case []any:
		for _, item := range v {
			paths = append(paths, g.pathsOf(item)...)
		}
	}
	return paths
}

func (g *guard) Load(context.Context, string) (string, error) { return "", g.refusal }

func (*guard) Dir(string) string { return "" }

// checkEnvFiles checks each env_file and label_file.
func (c *converter) checkEnvFiles(services types.Services) (err error) {
	var paths []string
	for _, service := range services {
		paths = append(paths, service.LabelFiles...)
		for _, file := range service.EnvFiles {
			paths = append(paths, file.Path)
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		err = cmp.Or(err, c.checkEnvFile(path))
	}
	return err
}

// checkEnvFile refuses a file of variables that compose-go would misread, or read without end.
func (c *converter) checkEnvFile(path string) error {
	c.inputs[path] = true
	if path == os.DevNull || !files.Exists(path) {
		return nil
	}
	text, err := files.Read(path)
	if err != nil {
		return err
	}
	return checkEnv(path, text)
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
