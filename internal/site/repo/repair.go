package repo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"mothership/internal/files"
	"mothership/internal/site"
)

// Repaired says what Repair did.
type Repaired struct {
	// Commit is what is checked out now.
	Commit string `json:"commit"`
	// SameCommit says that this was checked out before. Otherwise it is the tip of the branch.
	SameCommit bool `json:"sameCommit"`
	// SavedIn is the folder that holds the old git folder and the replaced files, or "" if there were none.
	SavedIn string `json:"savedIn,omitempty"`
	// Replaced lists the files that differed from the commit.
	Replaced []string `json:"replaced"`
}

// Repair clones a repository afresh, and grafts the clone onto its checkout, whatever state that is in.
// Untracked files stay in place. Nothing is deleted: what is replaced moves to a folder beside the checkout.
// If the clone fails, nothing has changed. After a kill, Repair can be run again.
func Repair(ctx context.Context, r site.Repository) (result Repaired, err error) {
	if !files.Exists(r.Path) {
		return result, missing(r)
	}
	if r.Path, err = filepath.EvalSymlinks(r.Path); err != nil {
		return result, err
	}
	s, before := salvage(r)
	staged := r
	staged.Path = stagingDir(r.Path)
	defer os.RemoveAll(staged.Path)
	fresh, err := s.cloneHistory(ctx, staged)
	if err != nil {
		return result, err
	}
	commit, err := fresh.repairTarget(before)
	if err != nil {
		return result, err
	}
	if err := fresh.fill(ctx, s.address, commit); err != nil {
		return result, err
	}
	result.SameCommit = commit.Hash == before
	g := graft{fresh: staged.Path, onto: r.Path, saved: r.Path + ".saved-" + time.Now().Format("20060102-150405.000")}
	err = g.run()
	result.Commit, result.Replaced = commit.Hash.String(), append([]string{}, g.replaced...)
	if files.Exists(g.saved) {
		result.SavedIn = g.saved
	}
	return result, err
}

// repairTarget is the commit from before, since a repair is no update. If a fresh clone cannot go there, it is the tip.
func (c *checkout) repairTarget(before plumbing.Hash) (*object.Commit, error) {
	tip, err := c.head()
	if err != nil {
		return nil, err
	}
	old, unknown := c.revision(before)
	if unknown != nil || old.commit == nil || !isAncestor(old.commit, tip) {
		return tip, nil
	}
	if errors.Join(refuseUnsigned(c.Repository, old.commit), old.refuseConversions()) != nil {
		return tip, nil
	}
	return old.commit, nil
}

// salvage reads what a damaged checkout still tells of its source and its commit. The commit may be the zero hash.
func salvage(r site.Repository) (s source, commit plumbing.Hash) {
	c, err := open(r)
	if err != nil {
		return source{address: expand(r.URL), branch: r.Branch}, commit
	}
	s, _ = c.source() // without a branch, the clone picks one
	if head, err := c.git.Head(); err == nil {
		return s, head.Hash()
	}
	if fetched, err := c.git.Reference(plumbing.NewRemoteReferenceName(git.DefaultRemoteName, s.branch), true); err == nil {
		commit = fetched.Hash()
	}
	return s, commit
}

// A graft moves the files of a fresh clone into a checkout. The checkout's folders stay, since containers may mount them.
type graft struct {
	fresh    string
	onto     string
	saved    string
	replaced []string
}

func (g *graft) run() error {
	err := filepath.WalkDir(g.fresh, func(full string, entry fs.DirEntry, err error) error {
		path := strings.TrimPrefix(full, g.fresh+"/")
		switch {
		case err != nil || full == g.fresh:
			return err
		case path == git.GitDirName:
			return fs.SkipDir
		case entry.IsDir():
			return g.putFolder(path)
		case sameFile(full, filepath.Join(g.onto, path)):
			return nil
		}
		return g.put(path)
	})
	if err != nil {
		return err
	}
	return g.put(git.GitDirName) // last, so that a checkout which is half repaired still reads as damaged
}

func (g *graft) putFolder(path string) error {
	full := filepath.Join(g.onto, path)
	if info, err := os.Lstat(full); err == nil && info.IsDir() {
		return nil
	}
	if err := g.setAside(path); err != nil {
		return err
	}
	return os.Mkdir(full, 0o755)
}

func (g *graft) put(path string) error {
	if err := g.setAside(path); err != nil {
		return err
	}
	return os.Rename(filepath.Join(g.fresh, path), filepath.Join(g.onto, path))
}

func (g *graft) setAside(path string) error {
	from, to := filepath.Join(g.onto, path), filepath.Join(g.saved, path)
	if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// The old git folder may hold a token, in the remote's address.
	if err := errors.Join(files.MakeDir(g.saved, 0o700), files.MakeDir(filepath.Dir(to), 0o755)); err != nil {
		return err
	}
	if filepath.Base(path) != git.GitDirName {
		g.replaced = append(g.replaced, path)
	}
	return os.Rename(from, to)
}

// sameFile compares two files or links, as git does: by kind, content, and whether the owner may run them.
func sameFile(a, b string) bool {
	const compared = fs.ModeType | 0o100
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || infoA.Mode()&compared != infoB.Mode()&compared || infoA.Size() != infoB.Size() {
		return false
	}
	if infoA.Mode()&fs.ModeSymlink != 0 {
		targetA, errA := os.Readlink(a)
		targetB, errB := os.Readlink(b)
		return errA == nil && errB == nil && targetA == targetB
	}
	contentA, errA := os.ReadFile(a)
	contentB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(contentA, contentB)
}
