package repo

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"mothership/internal/files"
	"mothership/internal/files/finding"
)

// A plan is the moves of a checkout and its submodules. All are fetched and permitted before the first is made.
type plan struct {
	// force leaves commits behind, on a branch.
	force bool
	// inMemory fetches without writing, for a plan that is only shown.
	inMemory bool
	// moves are in the order of making them: a submodule goes before the checkout around it moves, and comes or moves after.
	moves []move
}

// start readies a checkout, and returns a move that begins where the checkout is.
func (p *plan) start(c *checkout) (m move, err error) {
	if err := c.refuseUnusable(); err != nil {
		return m, err
	}
	switch {
	case !p.inMemory:
		err = c.resumeMove()
	case files.Exists(c.moveFile()):
		err = withRemedy(modifyCommand(c.Name), "the last pull of %s was cut short: finish it with", c.Path)
	default:
		c.keepWritesInMemory()
	}
	if err != nil {
		return m, err
	}
	m.checkout = c
	if c.Path != c.top && !c.isCheckedOut() { // the move that was cut short took the submodule away
		return m, nil
	}
	m.from, m.rewrite, err = c.current()
	return m, err
}

// add plans a move, with those of its submodules. address is where the checkout is fetched from.
func (p *plan) add(ctx context.Context, m move, address string) error {
	if err := m.to.refuseConversions(); err != nil {
		return err
	}
	wanted, err := m.to.submodules(address)
	if err != nil {
		return err
	}
	for _, path := range m.from.submodulePaths() {
		if !m.to.entries[path].isSubmodule() && m.hasSubmoduleAt(path) {
			if err := p.addSubmodule(ctx, m, submodule{path: path}); err != nil {
				return fmt.Errorf("submodule %s: %w", path, err)
			}
		}
	}
	p.moves = append(p.moves, m)
	for _, sub := range wanted {
		if err := p.addSubmodule(ctx, m, sub); err != nil {
			return fmt.Errorf("submodule %s: %w", sub.path, err)
		}
	}
	return nil
}

// refuseLateEdits looks at the files again before they are replaced, since the fetches may have taken minutes.
func (p *plan) refuseLateEdits() error {
	for _, m := range p.moves {
		if m.from.commit == nil || m.isMade() {
			continue
		}
		now, _, err := m.current()
		if err != nil {
			return err
		}
		if now.hash() != m.from.hash() {
			return fmt.Errorf("%s went to %s during the pull: pull again", m.Path, now)
		}
	}
	return nil
}

// refuseOverwriting fails if a move would write where something untracked lies.
func (p *plan) refuseOverwriting() error {
	tracked := map[string]bool{}
	for _, m := range p.moves {
		for path, e := range m.from.entries {
			tracked[filepath.Join(m.Path, path)] = !e.isSubmodule()
		}
		tracked[filepath.Join(m.Path, git.GitDirName)] = m.from.commit != nil
	}
	var inTheWay []string
	top := p.moves[0].top
	for _, m := range p.moves {
		for _, path := range m.written() {
			for _, file := range m.filesAt(path) {
				if !tracked[file] {
					inTheWay = append(inTheWay, strings.TrimPrefix(file, top+"/"))
				}
			}
		}
	}
	if len(inTheWay) == 0 {
		return nil
	}
	slices.Sort(inTheWay)
	return fmt.Errorf("the new commit would overwrite untracked files in %s: %s. Move them away", top, finding.Some(slices.Compact(inTheWay)))
}

// written lists the absolute paths of the files that a move writes.
func (m move) written() (paths []string) {
	if m.from.commit == nil && m.Path != m.top {
		paths = append(paths, filepath.Join(m.Path, git.GitDirName))
	}
	for _, path := range m.paths() {
		if e, wanted := m.to.entries[path]; wanted && !e.isSubmodule() {
			paths = append(paths, filepath.Join(m.Path, path))
		}
	}
	return paths
}

// run makes the moves. savedOn names the branch that keeps the commits which they leave behind, if there are any.
func (p *plan) run(branch string) (savedOn string, err error) {
	name := fmt.Sprintf("repo-sync/pre-reset-%s-%s", branch, time.Now().Format("20060102-150405"))
	var places []string
	for _, m := range p.moves {
		if !m.orphan.IsZero() {
			if err := m.git.Storer.SetReference(plumbing.NewHashReference(plumbing.NewBranchReferenceName(name), m.orphan)); err != nil {
				return "", err
			}
			places = append(places, m.Path)
		}
		if err := m.run(); err != nil {
			return "", err
		}
	}
	if places == nil {
		return "", nil
	}
	return name + " in " + strings.Join(places, " and "), nil
}
