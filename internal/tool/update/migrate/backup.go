package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/otiai10/copy"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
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
}

func underWayFile(root site.Root) string { return root.State("migrating.json") }

// undoingFile is what underWayFile becomes when the migration fails, at that time. A rename works on a full disk too.
func undoingFile(root site.Root) string { return root.State("undoing-migration.json") }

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
	if cause == nil {
		return files.Remove(underWayFile(root))
	}
	now := time.Now()
	noted := errors.Join(os.Chtimes(underWayFile(root), now, now), os.Rename(underWayFile(root), undoingFile(root)))
	if err := (restorer{}).folder(backup, dir, true); err != nil {
		return fmt.Errorf("%w; %w from %s: %w", cause, runlog.ErrNotRestored, backup, errors.Join(err, noted))
	}
	return errors.Join(cause, files.Remove(underWayFile(root)), files.Remove(undoingFile(root)))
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
