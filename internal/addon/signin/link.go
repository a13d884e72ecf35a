package signin

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/bearer"
	"mothership/internal/files"
)

// A link is the site user's word that one device may pair. It stays for as long as that device is paired.
type link struct {
	User    string    `json:"user"`
	Expires time.Time `json:"expires"`
	// Key is the site's signing key at that time. A new key ends every pairing.
	Key string `json:"key"`
	// Sealed holds the device's first bearer for addons.
	Sealed []byte `json:"sealed"`
}

func (s Store) linkPath(id string) string { return s.Root.State("portal", "link-"+filepath.Base(id)) }

// NewLink returns a code that pairs one device as an admin. Only the site's user can make one.
func (s Store) NewLink(ctx context.Context, user, role string, expires time.Time) (code string, err error) {
	key, err := bearer.Key(ctx, s.Root)
	if err != nil {
		return "", err
	}
	code = rand.Text()
	first, err := bearer.SignForAddons(key, IDOf(code), user, role, time.Now().Add(bearer.LongestLife))
	if err != nil {
		return "", err
	}
	s.pruneLinks()
	return code, files.WriteJSON(s.linkPath(IDOf(code)), link{user, expires, key.KeyID, seal(code, Tokens{Access: first})}, files.Public)
}

// readLink finds no link that was made under another key.
func (s Store) readLink(id string) (l link, found bool, err error) {
	if found, err = read(s.linkPath(id), &l); !found {
		return l, false, err
	}
	keys, err := bearer.PublicKeys(s.Root)
	return l, len(keys.Key(l.Key)) > 0, err
}

// pruneLinks removes the links that have expired and pair no device. One that is left is harmless.
func (s Store) pruneLinks() {
	paths, _ := files.Matching(s.Root.State("portal"), "link-*")
	for _, path := range paths {
		var l link
		found, _ := read(path, &l)
		_, paired, err := s.Session(filepath.Base(path)[len("link-"):])
		if found && !paired && err == nil && time.Now().After(l.Expires) {
			_ = files.Remove(path)
		}
	}
}

// Pair uses a link up, and returns the device's credential. The caller lets one call run at a time.
func (s Store) Pair(code, device string) (credential string, err error) {
	id := IDOf(code)
	l, found, err := s.readLink(id)
	const another = "run 'mothership portal' for a new one"
	switch {
	case err != nil:
		return "", err
	case !found:
		return "", addon.BadRequest.Errorf("this link is not valid here: %s", another)
	case files.Exists(s.path(sessionKind, id)):
		return "", addon.BadRequest.Errorf("this link was used before, and works only once: %s", another)
	case time.Now().After(l.Expires):
		return "", addon.BadRequest.Errorf("this link has expired: %s", another)
	}
	credential = credentialOf(code)
	return credential, s.Save(credential, Session{ID: id, User: l.User, Device: device, Paired: true, Since: time.Now()}, Tokens{})
}
