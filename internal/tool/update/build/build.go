// Package build keeps the binaries in bin_dir in step with the control plane's checkout.
//
// A component whose inputs are unchanged is not built. One that fails to build keeps its previous binary.
package build

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mothership/internal/cli/door"
	"mothership/internal/component"
	"mothership/internal/component/process"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/nix"
)

// rootsFolder, in the recorded state, keeps what Nix built from its garbage collector.
const rootsFolder = "gcroots"

// recordName, in the recorded state, holds what was built.
const recordName = "builds.json"

type builder interface {
	// inputs identifies all that a component is built from.
	inputs(ctx context.Context, name string) (string, error)
	// build puts the binary, or a link to it, at output.
	build(ctx context.Context, name, output string) error
}

func builderFor(env local.Env, checkout site.Repository) (builder, error) {
	if process.Builder(env, checkout.Path) == "go" {
		return &goTree{dir: checkout.Path, env: env.Environ()}, nil
	}
	commit, _, err := repo.Head(checkout)
	return &nixTree{
		shell: nix.Shell{Dir: checkout.Path, Env: env.Environ()}, flake: nix.Commit(checkout.Path, commit), roots: env.Config.State(rootsFolder),
	}, err
}

// A built binary is remembered by its inputs, and by what shows that nobody has replaced it since.
type built struct {
	Inputs string `json:"inputs"`
	Stamp  string `json:"stamp"`
}

func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano())
}

// All builds what has changed, and removes the binaries of components that no longer exist.
func All(ctx context.Context, env local.Env, checkout site.Repository) ([]runlog.ComponentResult, error) {
	names, err := component.ProgramsInTree(checkout.Path)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	recordFile := env.Config.State(recordName)
	record := map[string]built{}
	if _, err := files.ReadJSON(recordFile, &record); err != nil {
		env.Log.Warnf("everything is built again: %s", err)
	}
	before := maps.Clone(record)
	tree, err := builderFor(env, checkout)
	if err != nil {
		return nil, err
	}
	var results []runlog.ComponentResult
	for _, name := range names {
		result := runlog.ComponentResult{Name: name, Action: runlog.BuildCurrent}
		target := filepath.Join(env.Settings.BinDir, name)
		inputs, err := tree.inputs(ctx, name)
		if err == nil && record[name] != (built{inputs, stamp(target)}) {
			if err = install(ctx, env, tree, name, target); err == nil {
				result.Action, record[name] = runlog.Built, built{inputs, stamp(target)}
				env.Log.Infof("built %s", name)
			}
		}
		if err != nil {
			result.Action, result.Reason = runlog.BuildFailed, err.Error()
			env.Log.Warnf("%s is stale: %s", name, err)
		}
		results = append(results, result)
	}
	for name, binary := range record {
		if !slices.Contains(names, name) {
			delete(record, name)
			err = errors.Join(err, binary.remove(filepath.Join(env.Settings.BinDir, name)))
		}
	}
	if !maps.Equal(before, record) {
		err = errors.Join(err, files.WriteJSON(recordFile, record, files.Public))
	}
	return results, errors.Join(err, pruneRoots(env.Config.State(rootsFolder), env.Settings.BinDir), context.Cause(ctx))
}

// Withdraw takes the built components out of bin_dir, so that the installed ones serve. The next refresh puts them back.
func Withdraw(env local.Env) error {
	var record map[string]built
	_, err := files.ReadJSON(env.Config.State(recordName), &record)
	for name, binary := range record {
		err = errors.Join(err, binary.remove(filepath.Join(env.Settings.BinDir, name)))
	}
	return err
}

// remove deletes the binary, unless someone has replaced it.
func (b built) remove(path string) error {
	if b.Stamp != stamp(path) {
		return nil
	}
	return files.Remove(path)
}

// install builds beside the target and renames, so that the target is always a whole binary.
func install(ctx context.Context, env local.Env, tree builder, name, target string) error {
	defer env.Log.Start("build " + name)()
	staging := filepath.Join(filepath.Dir(target), ".building")
	if err := errors.Join(os.RemoveAll(staging), files.MakeDir(staging, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	fresh := filepath.Join(staging, name)
	if err := tree.build(ctx, name, fresh); err != nil {
		return err
	}
	// A binary that cannot start could not fetch its own fix, so it never replaces one that can.
	if err := starts(ctx, env, fresh); err != nil && starts(ctx, env, target) == nil {
		return fmt.Errorf("the new binary does not start: %.500w", err)
	}
	return os.Rename(fresh, target)
}

func starts(ctx context.Context, env local.Env, path string) error {
	if filepath.Base(path) == door.Name { // it is no component, so it does not describe itself
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		return process.Run(ctx, env, process.Call{Path: path, Args: []string{"--help"}})
	}
	_, err := process.Describe(ctx, env, path)
	return err
}
