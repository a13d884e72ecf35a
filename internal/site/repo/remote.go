package repo

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"mothership/internal/site"
)

// fetchLimit bounds one conversation with a remote.
const fetchLimit = 10 * time.Minute

// A source is where a checkout is to be fetched from.
type source struct {
	address string
	branch  string
	moved   bool // the site names another origin than the checkout has
}

func (c *checkout) source() (source, error) {
	s := source{address: expand(c.URL), branch: c.Branch, moved: true}
	if origin, err := c.git.Remote(git.DefaultRemoteName); err == nil && len(origin.Config().URLs) > 0 {
		current := origin.Config().URLs[0]
		if s.moved = !SameOrigin(current, c.URL); !s.moved && isBare(c.URL) {
			s.address = current // a bare address leaves the protocol and the login to the checkout
		}
	}
	if s.branch != "" {
		return s, nil
	}
	head, err := c.git.Head()
	if err != nil || !head.Name().IsBranch() {
		return s, fmt.Errorf("%s is on no branch: name one with 'site-manager repository modify %s --branch BRANCH'", c.Path, c.Name)
	}
	s.branch = head.Name().Short()
	return s, nil
}

// fetch brings the source's branch into the repository and returns its tip.
func (s source) fetch(ctx context.Context, into *git.Repository) (*object.Commit, error) {
	// What a new origin sends must not pass for what the old one had.
	tip := plumbing.NewRemoteReferenceName(git.DefaultRemoteName, s.branch)
	if s.moved {
		tip = "refs/mothership/incoming"
	}
	spec := config.RefSpec(fmt.Sprintf("+%s:%s", plumbing.NewBranchReferenceName(s.branch), tip))
	err := s.talk(ctx, fetchLimit, func(ctx context.Context, auth transport.AuthMethod) error {
		err := s.remote(into).FetchContext(ctx, &git.FetchOptions{Auth: auth, Tags: git.NoTags, RefSpecs: []config.RefSpec{spec}})
		if errors.Is(err, git.NoErrAlreadyUpToDate) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("fetch %s: %w", Redact(s.address), err)
	}
	reference, err := into.Reference(tip, true)
	if err != nil {
		return nil, err
	}
	return into.CommitObject(reference.Hash())
}

// Reach asks a checkout's remote for its branches, and changes nothing.
func Reach(ctx context.Context, r site.Repository) error {
	c, err := open(r)
	if err != nil {
		return err
	}
	s, err := c.source()
	if err != nil {
		return err
	}
	return s.talk(ctx, time.Minute, func(ctx context.Context, auth transport.AuthMethod) error {
		_, err := s.remote(c.git).ListContext(ctx, &git.ListOptions{Auth: auth})
		return err
	})
}

func (s source) remoteConfig() *config.RemoteConfig {
	return &config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{s.address}}
}

func (s source) remote(of *git.Repository) *git.Remote {
	return git.NewRemote(of.Storer, s.remoteConfig())
}

// talk holds one conversation with the source, and ends it at the limit.
// go-git heeds no context while it shakes hands over SSH, so a conversation that is stuck there is left behind.
func (s source) talk(ctx context.Context, limit time.Duration, do func(context.Context, transport.AuthMethod) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not answer within %s", limit))
	defer cancel()
	ended := make(chan error, 2)
	go func() {
		auth, err := authFor(s.address)
		if err == nil {
			err = do(ctx, auth)
		}
		ended <- err
	}()
	const windDown = 2 * time.Second
	defer context.AfterFunc(ctx, func() { time.AfterFunc(windDown, func() { ended <- context.Cause(ctx) }) })()
	if err := <-ended; err != nil {
		return s.explain(err)
	}
	return nil
}

// explain rewords the errors of a remote that have a known remedy, and keeps the login in its address out of the rest.
func (s source) explain(err error) error {
	text := err.Error()
	switch {
	case errors.Is(err, git.NoMatchingRefSpecError{}) || errors.Is(err, plumbing.ErrReferenceNotFound):
		return fmt.Errorf("it has no branch %q", s.branch)
	case strings.Contains(text, "knownhosts: key mismatch"):
		return errors.New("its host key has changed: if you expected that, replace the key in known_hosts")
	case strings.Contains(text, "knownhosts: key is unknown"):
		return errors.New("its host key is not known: connect once with ssh, which adds it to known_hosts")
	case strings.Contains(text, "ssh: unable to authenticate"):
		return errors.New("it accepts none of this user's SSH keys: give it the public one from ~/.ssh; a key with a passphrase needs an agent")
	case Redact(s.address) != s.address:
		if _, err := url.Parse(s.address); err != nil { // that error quotes a part of the password
			return errors.New("the address is no valid URL: write special characters of its login as %XX")
		}
		return errors.New(Redact(text))
	}
	return err
}
