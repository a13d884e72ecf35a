package repo

import (
	"iter"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"mothership/internal/site"
)

// history visits a commit and its ancestors, newest first along each line, and adds them to seen, which it passes over.
// Unlike go-git's walks it goes on past a parent that cannot be read, since a shallow checkout lacks some.
func history(tip *object.Commit, seen map[plumbing.Hash]bool) iter.Seq[*object.Commit] {
	return func(yield func(*object.Commit) bool) {
		for queue := []*object.Commit{tip}; len(queue) > 0; queue = queue[1:] {
			commit := queue[0]
			if seen[commit.Hash] {
				continue
			}
			if seen[commit.Hash] = true; !yield(commit) {
				return
			}
			for i := range commit.ParentHashes {
				if parent, err := commit.Parent(i); err == nil {
					queue = append(queue, parent)
				}
			}
		}
	}
}

func isAncestor(older, newer *object.Commit) bool {
	for commit := range history(newer, map[plumbing.Hash]bool{}) {
		if commit.Hash == older.Hash {
			return true
		}
	}
	return false
}

func containedInAny(commit *object.Commit, tips []*object.Commit) bool {
	return slices.ContainsFunc(tips, func(tip *object.Commit) bool { return isAncestor(commit, tip) })
}

// between lists the commits that to has and from lacks.
func between(from, to *object.Commit) (commits []Commit) {
	if from.Hash == to.Hash {
		return nil
	}
	have := map[plumbing.Hash]bool{}
	for range history(from, have) {
	}
	for commit := range history(to, have) {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		commits = append(commits, Commit{Hash: Short(commit.Hash.String()), Subject: subject})
	}
	return commits
}

// Contains reports whether a commit is the one checked out, or among its ancestors.
func Contains(r site.Repository, commit string) bool {
	c, err := open(r)
	if err != nil {
		return false
	}
	head, err := c.head()
	if err != nil {
		return false
	}
	older, err := c.git.CommitObject(plumbing.NewHash(commit))
	return err == nil && isAncestor(older, head)
}
