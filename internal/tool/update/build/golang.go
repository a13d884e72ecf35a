package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"mothership/internal/files/narhash"
	"mothership/internal/site/mask"
	"mothership/internal/site/settings"
)

// tagsFile holds the build tags of a source tree. The Makefile reads it too.
const tagsFile = "go.tags"

// A goTree is a checkout that the go command builds.
type goTree struct {
	dir string
	env []string

	// The first call of inputs fills these in.
	packages map[string]goPackage // by import path
	version  string
	listErr  error
}

type goPackage struct {
	ImportPath, Dir             string
	GoFiles, SFiles, EmbedFiles []string
	InvalidGoFiles, Deps        []string
}

// run runs a go command that takes build flags.
func (t *goTree) run(ctx context.Context, verb string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	if verb != "env" {
		tags, _ := os.ReadFile(filepath.Join(t.dir, tagsFile)) // a tree without the file needs no tags
		args = append([]string{"-trimpath", "-buildvcs=false", "-tags=" + strings.TrimSpace(string(tags))}, args...)
	}
	cmd := exec.CommandContext(ctx, "go", append([]string{verb}, args...)...)
	var said bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = t.dir, &said, time.Second
	cmd.Env = slices.Concat(t.env, []string{"CGO_ENABLED=0", "GOWORK=off", "HOME=" + settings.Home(), "PWD=" + t.dir})
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.Output()
	if lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(said.String()), "\n"), isChatter); err != nil && len(lines) > 0 {
		err = fmt.Errorf("go %s failed: %.800s", verb, mask.Logins(strings.Join(lines, "; ")))
	}
	return out, err
}

func isChatter(line string) bool {
	return line == "" || strings.HasPrefix(line, "go: downloading") || strings.HasPrefix(line, "# ")
}

func (t *goTree) build(ctx context.Context, name, output string) error {
	if _, err := t.run(ctx, "build", "-ldflags=-s -w", "-o", output, "./cmd/"+name); err != nil {
		return err
	}
	binary, err := os.Open(output)
	if err != nil {
		return err
	}
	return errors.Join(binary.Sync(), binary.Close())
}

func (t *goTree) list(ctx context.Context) (err error) {
	t.packages = map[string]goPackage{}
	if t.dir, err = filepath.EvalSymlinks(t.dir); err != nil {
		return err
	}
	version, err := t.run(ctx, "env", "GOVERSION")
	if err != nil {
		return err
	}
	t.version = strings.TrimSpace(string(version))
	out, err := t.run(ctx, "list", "-e", "-deps", "-json=ImportPath,Dir,GoFiles,SFiles,EmbedFiles,InvalidGoFiles,Deps", "./cmd/...")
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var p goPackage
		if err = decoder.Decode(&p); strings.HasPrefix(p.Dir+"/", t.dir+"/") {
			t.packages[p.ImportPath] = p
		}
	}
	return err
}

// inputs identifies all that a component is built from: the files of the packages that it imports from the tree,
// the module files, which pin all others, and the compiler. Docs and tests are not among them.
func (t *goTree) inputs(ctx context.Context, name string) (string, error) {
	if t.packages == nil {
		t.listErr = t.list(ctx)
	}
	if t.listErr != nil {
		return "", t.listErr
	}
	keep := map[string]bool{}
	add := func(dir string, names ...string) {
		for _, name := range names {
			for path := filepath.Join(dir, name); len(path) > len(t.dir); path = filepath.Dir(path) {
				keep[path] = true
			}
		}
	}
	for _, main := range t.packages {
		if main.Dir != filepath.Join(t.dir, "cmd", name) {
			continue
		}
		add(t.dir, "go.mod", "go.sum", tagsFile)
		for _, path := range append([]string{main.ImportPath}, main.Deps...) {
			p := t.packages[path]
			add(p.Dir, slices.Concat(p.GoFiles, p.SFiles, p.EmbedFiles, p.InvalidGoFiles)...)
		}
		hash, err := narhash.Tree(t.dir, func(path string) bool { return keep[path] })
		return hash + " " + t.version, err
	}
	return "", errors.New("its folder holds no Go package for this machine")
}
