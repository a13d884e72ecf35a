package signin

import (
	"cmp"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/bearer"
)

const (
	sessionKind = "session"
	// A credential is prefix, a code that names the session, a dot, and a secret. A link's code alone is thus no credential.
	prefix = "session."
	// idleLimit ends a sign-in at the provider that nobody has used.
	idleLimit = 30 * 24 * time.Hour
)

// ErrEnded is the answer to a credential that is no longer good.
var ErrEnded = addon.SignedOut.Errorf("your sign-in has ended")

// A Session is one browser's sign-in.
type Session struct {
	ID     string `json:"id"`
	User   string `json:"user"`
	Device string `json:"device"`
	// Paired says that it came from a link, and not from the provider.
	Paired bool      `json:"paired"`
	Since  time.Time `json:"since"`
	// Renewed is when the provider last confirmed it.
	Renewed time.Time `json:"renewed,omitzero"`
}

type sessionRecord struct {
	Session
	// Sealed opens only with the credential.
	Sealed []byte `json:"sealed"`
}

func credentialOf(code string) string { return prefix + code + "." + rand.Text() }

// NewCredential makes the credential of a sign-in at the provider, with the id of its session.
func NewCredential() (credential, id string) {
	code := rand.Text()
	return credentialOf(code), IDOf(code)
}

// IsCredential tells a session's credential from a bearer.
func IsCredential(text string) bool { return strings.HasPrefix(text, prefix) }

// Save writes a session.
func (s Store) Save(credential string, session Session, tokens Tokens) error {
	return write(s.path(sessionKind, session.ID), sessionRecord{session, seal(credential, tokens)})
}

func (s Store) record(id string) (r sessionRecord, l link, live bool, err error) {
	if live, err = read(s.path(sessionKind, id), &r); !live {
		return r, l, false, err
	}
	if ended, err := s.MarkOf(id); ended.Ended || err != nil {
		return r, l, false, err
	}
	if r.ID = id; !r.Paired {
		return r, l, time.Since(r.Renewed) < idleLimit, nil
	}
	l, live, err = s.readLink(id)
	r.User = l.User // the portal could have written any name
	return r, l, live, err
}

// Session finds a session that has not ended.
func (s Store) Session(id string) (session Session, live bool, err error) {
	r, _, live, err := s.record(id)
	return r.Session, live, err
}

// Open checks a credential. A paired device's tokens are those of its link, which only the link's code opens.
func (s Store) Open(credential string) (Session, Tokens, error) {
	code, _, _ := strings.Cut(strings.TrimPrefix(credential, prefix), ".")
	r, l, live, err := s.record(IDOf(code))
	tokens, opens := unseal(credential, r.Sealed)
	if opens && r.Paired {
		tokens, opens = unseal(code, l.Sealed)
	}
	if !live || !opens {
		return Session{}, Tokens{}, cmp.Or(err, ErrEnded)
	}
	return r.Session, tokens, nil
}

// Sessions lists those that have not ended, oldest first.
func (s Store) Sessions() ([]Session, error) {
	paths, err := s.paths(sessionKind)
	sessions := []Session{}
	for _, path := range paths {
		session, live, problem := s.Session(idAt(path))
		if err = errors.Join(err, problem); live {
			sessions = append(sessions, session)
		}
	}
	slices.SortFunc(sessions, func(a, b Session) int { return a.Since.Compare(b.Since) })
	return sessions, err
}

func idAt(path string) string {
	_, id, _ := strings.Cut(filepath.Base(path), "-")
	return id
}

// End ends a session. Its mark outlasts its link, and a renewal that is under way. Prune then removes both files.
func (s Store) End(id string) error {
	if _, live, err := s.Session(id); !live {
		return cmp.Or(err, addon.NotFound.Errorf("no device %q is signed in", id))
	}
	return s.Mark(id, Mark{Ended: true, Until: time.Now().Add(bearer.LongestLife)})
}
