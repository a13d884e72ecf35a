package files

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
)

// Modes of new files. A file that exists keeps its mode.
const (
	Public  fs.FileMode = 0o644
	Private fs.FileMode = 0o600
)

// Write replaces the content of path, or of the file it links to, and makes missing folders.
func Write(path string, data []byte, mode fs.FileMode) error { return WriteVia("", path, data, mode) }

// WriteVia is Write with the temporary file in another folder of the same file system.
func WriteVia(temporary, path string, data []byte, mode fs.FileMode) error {
	if err := write(temporary, path, data, mode); err != nil {
		var inner *fs.PathError
		if errors.As(err, &inner) {
			err = inner.Err // it names the temporary file, which is gone
		}
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func write(temporary, path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir := filepath.Dir(path)
	if err := MakeDir(dir, 0o755); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(cmp.Or(temporary, dir)), renameio.WithStaticPermissions(mode), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // does nothing once the file is in place
	if _, err := pending.Write(data); err != nil {
		return err
	}
	if err := takeOwner(pending.Name(), path, dir); err != nil {
		return err
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// WriteJSON writes value as indented JSON.
func WriteJSON(path string, value any, mode fs.FileMode) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	return Write(path, append(data, '\n'), mode)
}

// MakeDir makes dir with the given mode, and its missing parents.
func MakeDir(dir string, mode fs.FileMode) error {
	if Exists(dir) {
		return nil
	}
	parent := filepath.Dir(dir)
	if err := MakeDir(parent, 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return takeOwner(dir, parent)
}

// Open opens path with os.OpenFile's flags, and makes the file and its folders if they are missing.
func Open(path string, flags int, mode fs.FileMode) (*os.File, error) {
	dir := filepath.Dir(path)
	if err := MakeDir(dir, 0o755); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, flags|os.O_CREATE|syscall.O_NOFOLLOW, mode)
	if err != nil {
		return nil, err
	}
	if err := takeOwner(path, dir); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// takeOwner gives path the owner of the first model that exists, so that
// one command run as root does not lock the site's user out of its own files.
func takeOwner(path string, models ...string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, model := range models {
		var stat syscall.Stat_t
		if syscall.Stat(model, &stat) == nil {
			return os.Lchown(path, int(stat.Uid), int(stat.Gid))
		}
	}
	return nil
}

// Remove deletes a file that may be missing.
func Remove(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Matching lists the entries of dir whose names match a filepath.Match pattern, as sorted paths.
// Unlike filepath.Glob it takes dir literally and reports a folder that cannot be read. A missing one is empty.
func Matching(dir, pattern string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if ok, _ := filepath.Match(pattern, entry.Name()); ok && entry.Name()[0] != '.' {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, nil
}

// Prune deletes the matching entries of dir, except for the keep that sort last.
func Prune(dir, pattern string, keep int) error {
	paths, err := Matching(dir, pattern)
	for _, path := range slices.Backward(paths[:max(0, len(paths)-keep)]) {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// TemporaryNames is a pattern for the names that files have while they are written: a dot, their name, and a long random number.
const TemporaryNames = ".*[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]"
