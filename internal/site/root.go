// Package site owns the config root: where it is, what its files are called, and how they are changed.
//
// Every change is made under a lock, is atomic, and keeps the keys it does not know, in their order.
package site

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
)

// Entries of the config root that several packages name.
const (
	SiteFile      = "site.json"
	ResultFile    = "last-update-result.json"
	FailuresFile  = "update-tappaas.failures"
	RequestFile   = ".update-request.json"
	StageFile     = ".update-stage"
	StateDir      = ".state"
	MigrationsDir = ".migrations"
)

// lockWait bounds the wait for a config lock, which is held longest by a migration.
const lockWait = 5 * time.Minute

// Root is the config root.
type Root struct{ Dir string }

// Resolve finds the config root. flag is the value of --config-dir, or "".
func Resolve(flag string) (Root, error) {
	dir, err := filepath.Abs(cmp.Or(flag, os.Getenv("TAPPAAS_CONFIG"), os.Getenv("CONFIG_DIR"), "/home/tappaas/config"))
	return Root{dir}, err
}

// Path names a file in the config root.
func (r Root) Path(parts ...string) string { return filepath.Join(r.Dir, filepath.Join(parts...)) }

// State names a file among those that the tools record for themselves.
func (r Root) State(parts ...string) string { return r.Path(StateDir, filepath.Join(parts...)) }

// LockFile names the file of a lock.
func (r Root) LockFile(name string) string { return r.State("locks", name+".lock") }

// Lock keeps other writers out of the whole config root. Use it around a change of several files;
// Edit and Write take it themselves.
func (r Root) Lock(ctx context.Context) (files.Lock, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait, errors.New("another command is still changing the config"))
	defer cancel()
	return files.WaitLock(ctx, r.LockFile("config"), files.Exclusive)
}

// Edit changes the JSON file with the given name, which must exist. Nothing is written unless something changes.
func (r Root) Edit(ctx context.Context, name string, change func(doc *jsondoc.Object) error) error {
	return r.edit(ctx, name, false, change)
}

// EditOrCreate is Edit, with an empty object in place of a missing file.
func (r Root) EditOrCreate(ctx context.Context, name string, change func(doc *jsondoc.Object) error) error {
	return r.edit(ctx, name, true, change)
}

func (r Root) edit(ctx context.Context, name string, create bool, change func(doc *jsondoc.Object) error) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q leads outside the config root", name)
	}
	lock, err := r.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	doc, err := jsondoc.Read(r.Path(name))
	if create && errors.Is(err, fs.ErrNotExist) {
		doc, err = jsondoc.New(), nil
	}
	if err != nil {
		return err
	}
	before, err := jsondoc.Format(doc)
	if err != nil {
		return err
	}
	if err := change(doc); err != nil {
		return err
	}
	after, err := jsondoc.Format(doc)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return files.Write(r.Path(name), after, files.Public)
}

// A File is the whole content of one entry of the config root. Nil content means that it is absent.
type File struct {
	Name    string `json:"name"`
	Content []byte `json:"content"`
}

// Write replaces or removes whole files, in the order given, under one lock.
func (r Root) Write(ctx context.Context, entries ...File) error {
	lock, err := r.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	for _, entry := range entries {
		switch {
		case !filepath.IsLocal(entry.Name):
			err = fmt.Errorf("%q leads outside the config root", entry.Name)
		case entry.Content == nil:
			err = files.Remove(r.Path(entry.Name))
		default:
			err = files.Write(r.Path(entry.Name), entry.Content, files.Public)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
