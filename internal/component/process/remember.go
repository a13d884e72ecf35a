package process

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"mothership/internal/files"
	"mothership/internal/site/local"
)

// A memory is what the components said of themselves, and which files they were.
type memory struct {
	Files      map[string]string `json:"files"`
	Components []Installed       `json:"components"`
}

// Remembered is List, from the user's cache for as long as the programs are the same files.
// Starting every component takes far longer than most commands on a module.
func Remembered(ctx context.Context, env local.Env) []Installed {
	dir, err := os.UserCacheDir()
	if err != nil {
		return List(ctx, env)
	}
	path, now := filepath.Join(dir, "mothership", "components.json"), memory{Files: map[string]string{}}
	for _, file := range candidates(env, nil) {
		now.Files[file] = Identity(file)
	}
	var before memory
	if found, err := files.ReadJSON(path, &before); found && err == nil && maps.Equal(before.Files, now.Files) {
		return before.Components
	}
	now.Components = List(ctx, env)
	// One that did not answer may do so the next time.
	if len(now.Components) == len(now.Files) && !slices.ContainsFunc(now.Components, func(c Installed) bool { return c.Problem != "" }) {
		data, _ := json.Marshal(now)
		_ = files.Write(path, data, files.Public) // without it, the next command only asks again
	}
	return now.Components
}

// Identity changes when a file is replaced or written to. The time of modification would not: in Nix's store it is always the same.
func Identity(path string) string {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat) // a file that has just gone does not answer either
	return fmt.Sprint(stat.Ino, stat.Size, stat.Ctim)
}
