package secret

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"mothership/internal/files"
	"mothership/internal/site"
)

// An undo is what a secret's file held before an update changed it.
type undo struct {
	// File is relative to the config root. Content is nil if there was no file.
	File    string `json:"file"`
	Content []byte `json:"content"`
}

func undoFile(root site.Root, module string) string {
	return root.State("secrets", ".undo", module+".json")
}

// pastFile keeps a value that a secret no longer has, or never got, among the values that are masked.
func pastFile(root site.Root, module, path string) string {
	return root.State("secrets", ".past", module, filepath.Base(path))
}

// Try writes a new value for an update of the module, whose lock the caller holds.
// The earlier value is on disk first, until Keep or Undo, which another process may call after a kill.
func Try(root site.Root, module, path, value string) error {
	before, err := files.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	relative, err := filepath.Rel(root.Dir, path)
	if err != nil {
		return err
	}
	record, err := json.Marshal(undo{File: relative, Content: before})
	if err != nil {
		return err
	}
	if err := Write(root, undoFile(root, module), string(record)); err != nil {
		return err
	}
	if err := Write(root, pastFile(root, module, path)+".tried", value); err != nil {
		return err
	}
	return Write(root, path, value)
}

// Keep makes the value of the last Try final. The value before it stays among the secrets until the next change,
// since an app may still accept it, and so output must still be masked for it.
func Keep(root site.Root, module string) error {
	var u undo
	if found, _ := files.ReadJSON(undoFile(root, module), &u); found && u.Content != nil {
		if err := Write(root, pastFile(root, module, u.File), string(u.Content)); err != nil {
			return err
		}
	}
	if !files.Exists(undoFile(root, module)) {
		return nil
	}
	return files.Remove(undoFile(root, module))
}

// Undo brings back the value from before the last Try, unless that was kept.
func Undo(root site.Root, module string) error {
	var u undo
	found, err := files.ReadJSON(undoFile(root, module), &u)
	if !found {
		return err
	}
	if u.Content == nil {
		err = files.Remove(root.Path(u.File))
	} else {
		err = files.Write(root.Path(u.File), u.Content, files.Private)
	}
	if err != nil {
		return err
	}
	return files.Remove(undoFile(root, module))
}
