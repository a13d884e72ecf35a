package repo

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxFolderDepth is the deepest nesting of folders in a commit.
const maxFolderDepth = 256

// A revision is the files of one commit, as they belong on disk. The zero value has no commit and no files.
type revision struct {
	checkout *checkout
	commit   *object.Commit
	entries  map[string]entry // files, links and submodules, by path
}

// An entry is one path of a revision.
type entry struct {
	hash plumbing.Hash
	mode filemode.FileMode
	attributes
}

func (e entry) isSubmodule() bool  { return e.mode == filemode.Submodule }
func (e entry) isExecutable() bool { return e.mode == filemode.Executable }
func (e entry) isLink() bool       { return e.mode == filemode.Symlink }

func (e entry) sameOnDisk(other entry) bool {
	return e.hash == other.hash && e.mode == other.mode && e.wantsCRLF() == other.wantsCRLF() && (!e.wantsCRLF() || e.text == other.text)
}

// revision reads a commit's tree. For the zero hash it returns the zero revision.
func (c *checkout) revision(hash plumbing.Hash) (revision, error) {
	if hash.IsZero() {
		return revision{}, nil
	}
	commit, err := c.git.CommitObject(hash)
	if err != nil {
		return revision{}, c.damaged(fmt.Errorf("commit %s: %w", Short(hash.String()), err))
	}
	r := revision{checkout: c, commit: commit, entries: map[string]entry{}}
	if err := r.addFolder("", commit.TreeHash); err != nil {
		return revision{}, err
	}
	return r, r.applyAttributes()
}

// addFolder does not use go-git's walker, which takes a folder that it cannot read for the end of the tree.
func (r revision) addFolder(prefix string, hash plumbing.Hash) error {
	if strings.Count(prefix, "/") > maxFolderDepth {
		return fmt.Errorf("%s nests folders deeper than the limit of %d", r, maxFolderDepth)
	}
	tree, err := r.checkout.git.TreeObject(hash)
	if err != nil {
		return r.checkout.damaged(fmt.Errorf("folder /%s of %s: %w", prefix, r, err))
	}
	for _, item := range tree.Entries {
		path := prefix + item.Name
		switch {
		case slices.Contains([]string{"", ".", "..", ".git"}, strings.ToLower(item.Name)) || strings.Contains(item.Name, "/"):
			return fmt.Errorf("%s holds the path %q, which git does not allow: push a commit without it", r, path)
		case item.Mode == filemode.Dir:
			if err := r.addFolder(path+"/", item.Hash); err != nil {
				return err
			}
		case item.Mode == filemode.Deprecated:
			r.entries[path] = entry{hash: item.Hash, mode: filemode.Regular}
		default:
			r.entries[path] = entry{hash: item.Hash, mode: item.Mode}
		}
	}
	return nil
}

func (r revision) String() string { return "commit " + Short(r.hash()) }

// hash is "" for the zero revision.
func (r revision) hash() string {
	if r.commit == nil {
		return ""
	}
	return r.commit.Hash.String()
}

func (r revision) paths() []string { return slices.Sorted(maps.Keys(r.entries)) }

// content returns a file's bytes or a link's target. It is nil where the revision has neither.
func (r revision) content(path string) ([]byte, error) {
	e, found := r.entries[path]
	if !found || e.isSubmodule() {
		return nil, nil
	}
	stored, err := r.checkout.blob(e.hash)
	if err != nil {
		return nil, r.checkout.damaged(fmt.Errorf("%s of %s: %w", path, r, err))
	}
	return e.onDisk(stored), nil
}

func (c *checkout) blob(hash plumbing.Hash) ([]byte, error) {
	blob, err := c.git.BlobObject(hash)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content := bytes.NewBuffer(make([]byte, 0, blob.Size+bytes.MinRead))
	_, err = io.Copy(content, reader)
	return content.Bytes(), err
}

// differing lists the paths at which two revisions differ.
func differing(from, to revision) []string {
	all := slices.Concat(from.paths(), to.paths())
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(path string) bool { return from.entries[path].sameOnDisk(to.entries[path]) })
}
