package migrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/site/local"
)

// A restorer makes the config equal to a backup, and touches only what differs.
type restorer struct {
	// failedAt is when the migration ended, if that was in an earlier run. What was written since is the owner's, and stays.
	failedAt time.Time
}

// editedSince looks at a file, or at all in a folder.
func (r restorer) editedSince(path string) (edited bool) {
	if r.failedAt.IsZero() {
		return false
	}
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		edited = edited || err == nil && info.ModTime().After(r.failedAt)
		return nil
	})
	return edited
}

// folder removes nothing until all is back, since what the migration made may be the config under a new name.
func (r restorer) folder(backup, dir string, top bool) error {
	saved, err := os.ReadDir(backup)
	if err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range saved {
		err = errors.Join(err, r.entry(filepath.Join(backup, entry.Name()), filepath.Join(dir, entry.Name())))
	}
	if err != nil {
		return err
	}
	for _, entry := range present {
		path := filepath.Join(dir, entry.Name())
		_, missing := os.Lstat(filepath.Join(backup, entry.Name()))
		if missing != nil && !isSpecial(entry.Type()) && (!top || !slices.Contains(notConfig, entry.Name())) && !r.editedSince(path) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

func (r restorer) entry(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	now, missing := os.Lstat(to)
	switch {
	case missing != nil || info.IsDir() && now.IsDir():
	case r.editedSince(to):
		return nil
	case now.Mode().Type() != info.Mode().Type():
		if err := os.RemoveAll(to); err != nil {
			return err
		}
	}
	switch {
	case info.IsDir():
		if err := errors.Join(files.MakeDir(to, 0o700), setMode(to, info.Mode()|0o700)); err != nil {
			return err
		}
		err = r.folder(from, to, false)
	case info.Mode().IsRegular():
		var want []byte
		if want, err = os.ReadFile(from); err == nil {
			if have, unreadable := os.ReadFile(to); unreadable != nil || !bytes.Equal(have, want) {
				err = files.Write(to, want, info.Mode().Perm())
			}
		}
	default:
		target, err := os.Readlink(from)
		if have, _ := os.Readlink(to); err != nil || have == target {
			return err
		}
		return errors.Join(files.Remove(to), os.Symlink(target, to))
	}
	return errors.Join(err, setMode(to, info.Mode()))
}

// setMode leaves a mode that is right alone, since the portal's files are another user's.
func setMode(path string, mode fs.FileMode) error {
	if info, err := os.Lstat(path); err != nil || info.Mode() == mode {
		return err
	}
	return os.Chmod(path, mode)
}

// Mend deals with a migration that was killed or could not be undone, and must come before site.json is read.
// Migrations are idempotent, so running it again finishes it.
// Restoring the whole backup would undo what was edited since, so only files that it tore are put back.
func Mend(env local.Env) error {
	var killed underWay
	marker := underWayFile(env.Config)
	failure, notFailed := os.Stat(undoingFile(env.Config))
	if notFailed == nil {
		marker = undoingFile(env.Config)
	}
	found, err := files.ReadJSON(marker, &killed)
	switch {
	case !found:
		return err
	case !files.Exists(killed.Backup):
	case notFailed == nil:
		err = restorer{failure.ModTime()}.folder(killed.Backup, env.Config.Dir, true)
	default:
		err = filepath.WalkDir(killed.Backup, func(from string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			to := env.Config.Path(strings.TrimPrefix(from, killed.Backup))
			if !isJSON(from) || !files.Exists(to) || isJSON(to) {
				return nil
			}
			env.Log.Warnf("%s was left half written by an interrupted migration, and is restored", to)
			return restorer{}.entry(from, to)
		})
	}
	if err != nil {
		return fmt.Errorf("recover the interrupted migration from %s: %w", killed.Backup, err)
	}
	return files.Remove(marker)
}

func isJSON(path string) bool {
	text, err := files.ReadText(path)
	return err == nil && json.Valid(text)
}
