package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"mothership/internal/files"
	"mothership/internal/site"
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
	text, err := random(ctx, root, root.State("secrets", ".podman-key"), create)
	return Key(text), err
}

// Generated returns the value of {generate: name} in a topology. It is made once, and outlives the topology as its volumes do.
func Generated(ctx context.Context, root site.Root, topology, name string, create bool) (string, error) {
	if err := site.CheckName("secret", name); err != nil {
		return "", err
	}
	return random(ctx, root, root.State("secrets", topology, name), create)
}

func random(ctx context.Context, root site.Root, path string, create bool) (string, error) {
	text, err := files.ReadSecret(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	if text = rand.Text(); !create {
		return text, nil
	}
	lock, err := files.WaitLock(ctx, root.LockFile("secrets"), files.Exclusive)
	if err != nil {
		return "", err
	}
	defer lock.Release()
	if files.Exists(path) {
		return files.ReadSecret(path)
	}
	if err := errors.Join(files.MakeDir(root.State("secrets"), 0o700), files.MakeDir(filepath.Dir(path), 0o700)); err != nil {
		return "", err
	}
	return text, files.Write(path, []byte(text+"\n"), files.Private)
}
