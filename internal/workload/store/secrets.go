package store

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"mothership/internal/site"
	"mothership/internal/workload/secret"
)

// A Key is the site's own. It makes hashes from which a label's reader cannot guess a password,
// and tells this site's objects from another's on the same Podman.
type Key string

// Digest is a keyed hash of some texts.
func (k Key) Digest(parts ...string) string {
	mac := hmac.New(sha256.New, []byte(k))
	for _, part := range parts {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// ReadKey returns the site's key. Without create, one that does not exist yet is a throw-away, which owns nothing.
func ReadKey(ctx context.Context, root site.Root, create bool) (Key, error) {
	text, err := secret.Random(ctx, root, root.State("secrets", ".podman-key"), create)
	return Key(text), err
}
