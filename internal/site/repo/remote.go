package repo

import (
	"cmp"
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
		return s, fmt.Errorf("%s is on no branch: name one with '%s --branch BRANCH'", c.Path, modifyCommand(c.Name))
	}
	s.branch = head.Name().Short()
	return s, nil
}

// fetch brings the source's branch into the checkout's history and returns its tip.
func (s source) fetch(ctx context.Context, into *checkout) (*object.Commit, error) {
	// What a new origin sends must not pass for what the old one had.
	tip := plumbing.NewRemoteReferenceName(git.DefaultRemoteName, s.branch)
	if s.moved {
		tip = "refs/mothership/incoming"
	}
	err := s.fetchRefs(ctx, into, config.RefSpec(fmt.Sprintf("+%s:%s", plumbing.NewBranchReferenceName(s.branch), tip)))
	if errors.As(err, new(missingBranch)) {
		return nil, s.offerBranch(ctx, into, err)
	}
	if err != nil {
		return nil, err
	}
	reference, err := into.git.Reference(tip, true)
	if err != nil {
		return nil, into.damaged(err)
	}
	commit, err := into.git.CommitObject(reference.Hash())
	return commit, into.damaged(err)
}

// fetchCommit brings one commit into the checkout's history, unless it is there.
// It tries the branches and tags first, since not every server sends a commit that is asked for by its hash.
func (s source) fetchCommit(ctx context.Context, into *checkout, commit plumbing.Hash) error {
	present := func() bool { return into.git.Storer.HasEncodedObject(commit) == nil }
	if present() {
		return nil
	}
	if err := s.fetchRefs(ctx, into, "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/remotes/origin-tags/*"); err != nil || present() {
		return err
	}
	if err := s.fetchRefs(ctx, into, config.RefSpec(fmt.Sprintf("+%s:refs/remotes/origin-commits/%[1]s", commit))); err != nil || !present() {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%s has no commit %s on a branch or tag: push it there", Redact(s.address), Short(commit.String())))
	}
	return nil
}

func (s source) fetchRefs(ctx context.Context, into *checkout, specs ...config.RefSpec) error {
	err := s.talk(ctx, fetchLimit, func(ctx context.Context, auth transport.AuthMethod) error {
		err := s.remote(into.git).FetchContext(ctx, &git.FetchOptions{Auth: auth, Tags: git.NoTags, RefSpecs: specs})
		if errors.Is(err, git.NoErrAlreadyUpToDate) {
			return nil
		}
		return err
	})
	if err == nil {
		return nil
	}
	if damage := into.checkHistory(); damage != nil { // a fetch reads the history too
		return damage
	}
	return FetchError{fmt.Errorf("fetch %s: %w", Redact(s.address), err)}
}

// A FetchError says that a remote could not be reached, or refused.
type FetchError struct{ error }

func (e FetchError) Unwrap() error { return e.error }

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
	_, err = s.list(ctx, c)
	return err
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
	go func() { ended <- s.signInAnd(ctx, do) }()
	const windDown = 2 * time.Second
	defer context.AfterFunc(ctx, func() { time.AfterFunc(windDown, func() { ended <- context.Cause(ctx) }) })()
	if err := <-ended; err != nil {
		return s.explain(err)
	}
	return nil
}

// signInAnd asks a credential helper only once the remote wants a login that neither the address nor the settings give.
func (s source) signInAnd(ctx context.Context, do func(context.Context, transport.AuthMethod) error) error {
	installTransports()
	auth, err := authFor(ctx, s.address)
	if err != nil {
		return err
	}
	err = do(ctx, auth)
	// go-git fails if an SSH server has sent all and hung up before go-git has closed its own side.
	for retries := 2; retries > 0 && err != nil && strings.Contains(err.Error(), "closing input: EOF"); retries-- {
		err = do(ctx, auth)
	}
	if auth != nil || !errors.Is(err, transport.ErrAuthenticationRequired) {
		return err
	}
	if auth = helperAuth(ctx, s.address); auth != nil {
		return do(ctx, auth)
	}
	return err
}

// explain rewords the errors of a remote that have a known remedy, and keeps the login in its address out of the rest.
func (s source) explain(err error) error {
	text := err.Error()
	switch {
	case errors.Is(err, git.NoMatchingRefSpecError{}) || errors.Is(err, plumbing.ErrReferenceNotFound):
		return missingBranch(s.branch)
	case errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed):
		return loginRefused(s.address)
	case strings.Contains(text, "knownhosts: key mismatch"):
		return errors.New("its host key has changed: if you expected that, replace the key in known_hosts")
	case strings.Contains(text, "knownhosts: key is unknown"):
		return errors.New("its host key is not known: connect once with ssh, which adds it to known_hosts")
	case strings.Contains(text, "ssh: unable to authenticate"):
		return errors.New("it accepts none of this user's SSH keys: give it the public one from ~/.ssh, " +
			"of a key without a passphrase, since the night has no agent")
	case Redact(s.address) != s.address:
		if _, err := url.Parse(s.address); err != nil { // that error quotes a part of the password
			return errors.New("the address is not a valid URL: write special characters of its login as %XX")
		}
		return errors.New(Redact(text))
	}
	return err
}
