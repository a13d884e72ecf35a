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

	"mothership/internal/component"
	"mothership/internal/component/process"
	"mothership/internal/files"
	"mothership/internal/host"
	"mothership/internal/runlog"
)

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
func All(ctx context.Context, h host.Host, checkout string) ([]runlog.ComponentResult, error) {
	names, err := component.InTree(checkout)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	recordFile := h.Config.State("builds.json")
	record := map[string]built{}
	if _, err := files.ReadJSON(recordFile, &record); err != nil {
		h.Log.Warnf("everything is built afresh: %s", err)
	}
	before := maps.Clone(record)
	tree := &goTree{dir: checkout, env: h.Environ()}
	var results []runlog.ComponentResult
	for _, name := range names {
		result := runlog.ComponentResult{Name: name, Action: "current"}
		target := filepath.Join(h.Settings.BinDir, name)
		inputs, err := tree.inputs(ctx, name)
		if err == nil && record[name] != (built{inputs, stamp(target)}) {
			if err = install(ctx, h, tree, name, target); err == nil {
				result.Action, record[name] = "built", built{inputs, stamp(target)}
				h.Log.Infof("built %s", name)
			}
		}
		if err != nil {
			result.Action, result.Reason = "failed", err.Error()
			h.Log.Warnf("%s is stale: %s", name, err)
		}
		results = append(results, result)
	}
	for name, binary := range record {
		if target := filepath.Join(h.Settings.BinDir, name); !slices.Contains(names, name) {
			if delete(record, name); binary.Stamp == stamp(target) {
				err = errors.Join(err, files.Remove(target))
			}
		}
	}
	if !maps.Equal(before, record) {
		err = errors.Join(err, files.WriteJSON(recordFile, record, files.Public))
	}
	return results, errors.Join(err, context.Cause(ctx))
}

// install builds beside the target and renames, so that the target is always a whole binary.
func install(ctx context.Context, h host.Host, tree *goTree, name, target string) error {
	defer h.Log.Start("build " + name)()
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
	if _, err := process.Describe(ctx, h, fresh); err != nil {
		if _, oldErr := process.Describe(ctx, h, target); oldErr == nil {
			return fmt.Errorf("the new binary does not start: %.500w", err)
		}
	}
	binary, err := os.Open(fresh)
	if err != nil {
		return err
	}
	if err := errors.Join(binary.Sync(), binary.Close()); err != nil {
		return err
	}
	return os.Rename(fresh, target)
}
