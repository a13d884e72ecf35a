package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"

	"mothership/internal/files"
)

// maxSubmoduleDepth is the deepest nesting of submodules.
const maxSubmoduleDepth = 8

// A submodule is what a revision records of one. One that is to go has only its path.
type submodule struct {
	name, path, address string
	commit              plumbing.Hash
}

func (r revision) submodulePaths() []string {
	return slices.DeleteFunc(r.paths(), func(path string) bool { return !r.entries[path].isSubmodule() })
}

// submodules lists those to check out. parent is the address of the revision's own repository.
func (r revision) submodules(parent string) (wanted []submodule, err error) {
	paths := r.submodulePaths()
	if len(paths) == 0 {
		return nil, nil
	}
	declared, err := r.declaredSubmodules()
	if err != nil {
		return nil, err
	}
	for _, dir := range paths {
		section := declared[dir]
		if section == nil || section.Option("url") == "" {
			return nil, fmt.Errorf("%s has a submodule at %s, and .gitmodules gives no url for it: add one, or remove the submodule", r, dir)
		}
		if section.Option("update") == "none" {
			continue
		}
		address := resolve(parent, section.Option("url"))
		if isLocal(address) && !isLocal(parent) {
			return nil, fmt.Errorf("%s takes the submodule %s from %s: a remote repository may not name a folder of this host", r, dir, address)
		}
		wanted = append(wanted, submodule{name: section.Name, path: dir, address: address, commit: r.entries[dir].hash})
	}
	return wanted, nil
}

// declaredSubmodules reads .gitmodules, by the submodules' paths.
func (r revision) declaredSubmodules() (map[string]*config.Subsection, error) {
	content, err := r.content(".gitmodules")
	if err != nil {
		return nil, err
	}
	if content, err = files.Text(".gitmodules", content); err != nil {
		return nil, fmt.Errorf("%s: %w", r, err)
	}
	parsed := config.New()
	if err := config.NewDecoder(bytes.NewReader(content)).Decode(parsed); err != nil {
		return nil, fmt.Errorf("%s: .gitmodules: %w", r, err)
	}
	declared := map[string]*config.Subsection{}
	for _, section := range parsed.Section("submodule").Subsections {
		declared[path.Clean(section.Option("path"))] = section
	}
	return declared, nil
}

func (c *checkout) isCheckedOut() bool { return files.Exists(filepath.Join(c.Path, git.GitDirName)) }

func (c *checkout) hasSubmoduleAt(dir string) bool {
	_, blocked := c.fileAbove(filepath.Join(c.Path, dir, git.GitDirName))
	return !blocked && c.inside(dir).isCheckedOut()
}

// inside is the submodule at a path, not yet opened. It has the name of the site's repository, which the remedies take.
func (c *checkout) inside(dir string) *checkout {
	sub := &checkout{top: c.top, depth: c.depth + 1}
	sub.Name, sub.Path = c.Name, filepath.Join(c.Path, dir)
	return sub
}

func (c *checkout) openSubmodule(dir string) (*checkout, error) {
	sub := c.inside(dir)
	return sub, sub.open()
}

// addSubmodule plans the move of one submodule of parent.
func (p *plan) addSubmodule(ctx context.Context, parent move, sub submodule) error {
	if parent.depth >= maxSubmoduleDepth {
		return fmt.Errorf("submodules are nested deeper than the limit of %d", maxSubmoduleDepth)
	}
	m, err := p.startSubmodule(parent, sub)
	if err != nil {
		return err
	}
	published := m.remoteTips()
	if !sub.commit.IsZero() {
		if err := (source{address: sub.address}).fetchCommit(ctx, m.checkout, sub.commit); err != nil {
			return err
		}
	}
	if m.to, err = m.revision(sub.commit); err != nil {
		return err
	}
	if m.from.commit != nil && m.from.commit.Hash != parent.from.entries[sub.path].hash && !m.keepsHead(published) {
		if !p.force {
			return withRemedy(modifyCommand(m.Name)+" --force",
				"%s is at %s, which exists only there. To follow the recorded commit and keep that one on a side branch, run", m.Path, m.from)
		}
		m.orphan = m.from.commit.Hash
	}
	return p.add(ctx, m, sub.address)
}

// keepsHead reports whether the commit that a submodule leaves is contained in its next one, or in what its remote has or had.
func (m move) keepsHead(published []*object.Commit) bool {
	keepers := append(published, m.remoteTips()...)
	if m.to.commit != nil {
		keepers = append(keepers, m.to.commit)
	}
	return containedInAny(m.from.commit, keepers)
}

// startSubmodule opens a submodule that is checked out, or else prepares its git folder where git keeps those.
func (p *plan) startSubmodule(parent move, sub submodule) (move, error) {
	if parent.from.entries[sub.path].isSubmodule() && parent.hasSubmoduleAt(sub.path) {
		c, err := parent.openSubmodule(sub.path)
		if err != nil {
			return move{}, err
		}
		return p.start(c)
	}
	c := parent.inside(sub.path)
	folder := url.PathEscape(sub.name) // one level, so that no name leads into another submodule's git folder
	if strings.Trim(folder, ".") == "" {
		return move{}, fmt.Errorf("its name %q in .gitmodules is not allowed", sub.name)
	}
	c.use(filepath.Join(parent.gitDir, "modules", folder))
	if p.inMemory {
		c.keepWritesInMemory()
		return move{checkout: c}, nil
	}
	return move{checkout: c}, c.initSubmodule(sub.address)
}

func (c *checkout) initSubmodule(address string) error {
	for _, dir := range []string{"objects", "refs"} {
		if err := files.MakeDir(filepath.Join(c.gitDir, dir), 0o755); err != nil {
			return err
		}
	}
	if !files.Exists(filepath.Join(c.gitDir, "HEAD")) {
		if err := c.git.Storer.SetReference(plumbing.NewSymbolicReference(plumbing.HEAD, plumbing.Main)); err != nil {
			return err
		}
	}
	settings, err := c.git.Config()
	if err != nil {
		return c.damaged(err)
	}
	settings.Core.Worktree = "" // git names the folder that the submodule had before
	settings.Raw.Section("core").RemoveOption("worktree")
	origin := source{address: address}.remoteConfig()
	settings.Remotes[origin.Name] = origin
	return c.git.SetConfig(settings)
}

// linkGitDir makes a submodule's folder a checkout, if it is none.
func (c *checkout) linkGitDir() error {
	if c.isCheckedOut() {
		return nil
	}
	relative, err := filepath.Rel(c.Path, c.gitDir)
	if err != nil {
		return err
	}
	// In the checkout, a temporary file that a kill leaves would stay for ever.
	return files.WriteVia(c.gitDir, filepath.Join(c.Path, git.GitDirName), []byte(gitDirPrefix+relative+"\n"), files.Public)
}

// unlinkGitDir ends a submodule's checkout. Its git folder, with any branches of the owner, stays in that of the site's checkout.
func (c *checkout) unlinkGitDir() error {
	link := filepath.Join(c.Path, git.GitDirName)
	if c.gitDir != link {
		return files.Remove(link)
	}
	top, err := gitDirOf(c.top)
	if err != nil {
		return err
	}
	c.gitDir = filepath.Join(top, "modules", fmt.Sprintf("%s-removed-%d", filepath.Base(c.Path), time.Now().UnixNano()))
	return errors.Join(files.MakeDir(filepath.Dir(c.gitDir), 0o755), os.Rename(link, c.gitDir))
}
