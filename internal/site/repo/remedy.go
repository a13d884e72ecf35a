package repo

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"mothership/internal/files/finding"
)

// A remediable error knows the command that removes its cause.
type remediable struct {
	error
	command string
}

func (e remediable) Unwrap() error { return e.error }

// withRemedy ends an error's text with the command to run, and keeps that command for Remedy.
func withRemedy(command, format string, args ...any) error {
	return remediable{fmt.Errorf(format+" '%s'", append(args, command)...), command}
}

// Remedy returns the command that removes the cause of a failed pull. It is "" if only a person or a later try can.
func Remedy(err error) string {
	var found remediable
	errors.As(err, &found)
	return found.command
}

func modifyCommand(repository string) string {
	return "mothership site repository modify " + repository
}

func repairCommand(repository string) string {
	return "mothership site repository repair " + repository
}

// A missingBranch is the name of a branch that the remote does not have.
type missingBranch string

func (b missingBranch) Error() string { return fmt.Sprintf("it has no branch %q", string(b)) }

// offerBranch adds to the error of a missing branch which other branch the site can follow.
func (s source) offerBranch(ctx context.Context, c *checkout, missing error) error {
	references, err := s.list(ctx, c)
	if err != nil {
		return missing
	}
	var branches []string
	var head string
	for _, reference := range references {
		switch name := reference.Name(); {
		case name.IsBranch():
			branches = append(branches, name.Short())
		case name == plumbing.HEAD:
			head = reference.Target().Short()
		}
	}
	if len(branches) == 0 {
		return missing
	}
	// As for a clone: stable where that exists, else the remote's default.
	candidates := []string{"stable", head}
	if len(branches) == 1 {
		candidates = branches
	}
	for _, branch := range candidates {
		if slices.Contains(branches, branch) && plainWord.MatchString(branch) {
			return withRemedy(modifyCommand(c.Name)+" --branch "+branch, "%w. If the branch was renamed to %q, run", missing, branch)
		}
	}
	return fmt.Errorf("%w, only %s: choose one with '%s --branch BRANCH'", missing, finding.Some(branches), modifyCommand(c.Name))
}

// plainWord matches what is safe in a command. The remote chooses a branch's name, and the owner pastes the command into a shell.
var plainWord = regexp.MustCompile(`^\w[\w./-]*$`)

// list asks the remote for its references.
func (s source) list(ctx context.Context, c *checkout) ([]*plumbing.Reference, error) {
	listed := make(chan []*plumbing.Reference, 1) // a conversation that is given up may still end later
	err := s.talk(ctx, time.Minute, func(ctx context.Context, auth transport.AuthMethod) error {
		references, err := s.remote(c.git).ListContext(ctx, &git.ListOptions{Auth: auth})
		if err == nil {
			listed <- references
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return <-listed, nil
}
