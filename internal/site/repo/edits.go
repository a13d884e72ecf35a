package repo

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"mothership/internal/files/finding"
)

// A fileState says how a tracked file on disk compares with its commit.
type fileState int

const (
	unchanged fileState = iota
	// miswritten is the commit's content in the wrong form, as go-git's own checkout leaves it. It is no edit, and is written again.
	miswritten
	edited
)

// current returns the revision that is checked out, and its miswritten files. It fails if a tracked file was edited.
// It reads no untracked file: those may be an app's data, large and another user's.
func (c *checkout) current() (r revision, rewrite []string, err error) {
	head, err := c.head()
	if err != nil {
		return r, nil, err
	}
	if r, err = c.revision(head.Hash); err != nil {
		return r, nil, err
	}
	staged, err := c.readIndex(r)
	if err != nil {
		return r, nil, err
	}
	settings, err := c.git.Config()
	if err != nil {
		return r, nil, c.damaged(err)
	}
	disk := comparison{revision: r, staged: staged, modeCounts: settings.Raw.Section("core").Option("fileMode") != "false"}
	var edits []string
	for path := range staged.entries {
		if _, tracked := r.entries[path]; !tracked {
			edits = append(edits, path)
		}
	}
	for path := range r.entries {
		switch state, err := disk.state(path); {
		case err != nil:
			return r, nil, err
		case state == edited:
			edits = append(edits, path)
		case state == miswritten:
			rewrite = append(rewrite, path)
		}
	}
	return r, rewrite, c.editsError(edits)
}

// A comparison holds the disk against a revision. It calls an edit only what git does, since git must be able to set it aside.
type comparison struct {
	revision
	staged     stagingArea
	modeCounts bool // core.fileMode
}

func (d comparison) state(path string) (fileState, error) {
	staged := d.staged.entries[path]
	e, full := d.entries[path], filepath.Join(d.checkout.Path, path)
	if staged == nil || staged.Hash != e.hash || staged.Mode != e.mode {
		return edited, nil
	}
	if e.isSubmodule() {
		return unchanged, nil
	}
	info, err := os.Lstat(full)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return edited, d.checkout.damaged(err)
	case err != nil:
		return edited, nil
	case e.isLink():
		return d.linkState(path)
	case !info.Mode().IsRegular() || d.modeCounts && e.isExecutable() != (info.Mode()&0o100 != 0):
		return edited, nil
	case !e.wantsCRLF() && d.staged.vouchesFor(path, info):
		return unchanged, nil
	}
	have, err := os.ReadFile(full)
	if err != nil {
		return edited, d.checkout.damaged(err)
	}
	if state := e.contentState(have, int(staged.Size)); state != edited || !e.wantsCRLF() {
		return state, nil
	}
	want, err := d.content(path)
	if bytes.Equal(e.onDisk(have), want) {
		return unchanged, err
	}
	return edited, err
}

// contentState also accepts the CRLF that git wrote by a setting of its own, and whose size it noted in the index.
func (e entry) contentState(have []byte, stagedSize int) fileState {
	switch {
	case plumbing.ComputeHash(plumbing.BlobObject, have) == e.hash:
		if !bytes.Equal(e.onDisk(have), have) {
			return miswritten
		}
		return unchanged
	case stagedSize == len(have) && plumbing.ComputeHash(plumbing.BlobObject, withLF(have)) == e.hash:
		return unchanged
	}
	return edited
}

func (d comparison) linkState(path string) (fileState, error) {
	want, err := d.content(path)
	have, _ := os.Readlink(filepath.Join(d.checkout.Path, path)) // "" if it is no link
	if have == string(want) {
		return unchanged, err
	}
	// go-git puts the checkout's folder in front of an absolute target.
	prefix, found := strings.CutSuffix(have, filepath.Clean(string(want)))
	folders := []string{filepath.Base(d.checkout.Path), filepath.Base(stagingDir(d.checkout.Path))}
	if found && filepath.IsAbs(string(want)) && slices.Contains(folders, filepath.Base(prefix)) {
		return miswritten, err
	}
	return edited, err
}

func (c *checkout) editsError(edits []string) error {
	if len(edits) == 0 {
		return nil
	}
	return fmt.Errorf("%s has edited files: %s. Commit and push them, set them aside with 'git -C %[1]s stash', "+
		"or keep them for a while with 'mothership site repository hold %[3]s --reason TEXT'", c.Path, finding.Some(edits), c.Name)
}

// refuseAnyEdit fails unless the checkout and its submodules hold just what the commit says.
func (c *checkout) refuseAnyEdit() error {
	r, _, err := c.current()
	if err != nil {
		return err
	}
	for _, path := range r.submodulePaths() {
		if !c.hasSubmoduleAt(path) {
			continue
		}
		sub, err := c.openSubmodule(path)
		if err != nil {
			return err
		}
		if head, err := sub.head(); err == nil && head.Hash != r.entries[path].hash {
			return withRemedy(modifyCommand(c.Name), "%s is not at the commit that %s records: run", sub.Path, r)
		}
		if err := sub.refuseAnyEdit(); err != nil {
			return err
		}
	}
	return nil
}
