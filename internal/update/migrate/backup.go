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

	"github.com/otiai10/copy"

	"mothership/internal/files"
	"mothership/internal/host"
	"mothership/internal/site"
)

// keptBackups is how many runs' copies of the config are kept.
const keptBackups = 2

// notConfig is what the tools record, which no backup holds and no restore touches.
var notConfig = []string{site.StateDir, site.MigrationsDir, site.StageFile, site.RequestFile, site.ResultFile, site.FailuresFile}

func newBackupFolder(root site.Root) (string, error) {
	parent := root.Path(site.MigrationsDir, "backup")
	now := time.Now()
	dir := filepath.Join(parent, fmt.Sprintf("run-%s.%04d", now.Format("20060102-150405"), now.Nanosecond()/100_000))
	if err := files.Prune(parent, "run-*", keptBackups-1); err != nil {
		return "", err
	}
	return dir, files.MakeDir(dir, 0o700)
}

// underWay is on disk while a migration may have left the config half changed.
type underWay struct {
	Backup string `json:"backup"`
	Failed bool   `json:"failed"`
}

func underWayFile(root site.Root) string { return root.State("migrating.json") }

// guarded copies the config to backup, makes a change, and restores the copy if the change fails.
func guarded(root site.Root, backup string, change func() error) error {
	dir, err := filepath.EvalSymlinks(root.Dir)
	if err != nil {
		return err
	}
	if err := copyTree(dir, backup); err != nil {
		return fmt.Errorf("nothing was migrated, since the config cannot be backed up: %w", err)
	}
	if err := files.WriteJSON(underWayFile(root), underWay{Backup: backup}, files.Public); err != nil {
		return err
	}
	cause := change()
	if cause != nil {
		_ = files.WriteJSON(underWayFile(root), underWay{backup, true}, files.Public) // a full disk must not stop the restore
		if err := restore(backup, dir, true); err != nil {
			return fmt.Errorf("%w; the config could NOT be restored from %s: %w", cause, backup, err)
		}
	}
	return errors.Join(cause, files.Remove(underWayFile(root)))
}

func copyTree(from, to string) error {
	return copy.Copy(from, to, copy.Options{
		PreserveTimes: true, PreserveOwner: os.Geteuid() == 0, Sync: true,
		Skip: func(info os.FileInfo, source, _ string) (bool, error) {
			return isSpecial(info.Mode()) || filepath.Dir(source) == from && slices.Contains(notConfig, info.Name()), nil
		},
	})
}

func isSpecial(mode fs.FileMode) bool { return mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// restore makes dir equal to backup, and touches only what differs.
func restore(backup, dir string, top bool) error {
	saved, err := os.ReadDir(backup)
	if err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range present {
		was, missing := os.Lstat(filepath.Join(backup, entry.Name()))
		if !isSpecial(entry.Type()) && (!top || !slices.Contains(notConfig, entry.Name())) && (missing != nil || was.Mode().Type() != entry.Type()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	for _, entry := range saved {
		err = errors.Join(err, restoreEntry(filepath.Join(backup, entry.Name()), filepath.Join(dir, entry.Name())))
	}
	return err
}

func restoreEntry(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	switch {
	case info.IsDir():
		if err := errors.Join(files.MakeDir(to, 0o700), setMode(to, info.Mode()|0o700)); err != nil {
			return err
		}
		err = restore(from, to, false)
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

// Mend deals with a migration that was killed, and must come before site.json is read.
// Migrations are idempotent, so running it again finishes it.
// Restoring the whole backup would undo what was edited since, so only files that it tore are put back.
func Mend(h host.Host) error {
	var killed underWay
	found, err := files.ReadJSON(underWayFile(h.Config), &killed)
	switch {
	case !found:
		return err
	case !files.Exists(killed.Backup):
	case killed.Failed:
		err = restore(killed.Backup, h.Config.Dir, true)
	default:
		err = filepath.WalkDir(killed.Backup, func(from string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			to := h.Config.Path(strings.TrimPrefix(from, killed.Backup))
			if !isJSON(from) || !files.Exists(to) || isJSON(to) {
				return nil
			}
			h.Log.Warnf("%s was left torn by an interrupted migration, and is restored", to)
			return restoreEntry(from, to)
		})
	}
	if err != nil {
		return fmt.Errorf("mend the interrupted migration from %s: %w", killed.Backup, err)
	}
	return files.Remove(underWayFile(h.Config))
}

func isJSON(path string) bool {
	text, err := files.ReadText(path)
	return err == nil && json.Valid(text)
}
