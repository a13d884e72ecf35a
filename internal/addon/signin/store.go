// Package signin keeps the portal's sign-ins: links, sessions, and marks on bearers.
//
// No file here opens anything by itself. A secret is kept as its hash, and a token is sealed with a secret that only the browser has.
package signin

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"mothership/internal/files"
	"mothership/internal/site"
)

// recordLimit bounds a file that the portal's user has written and the site's user reads.
const recordLimit = 256 << 10

// A Store is the sign-ins of one site. Links lie where only the site's user writes. The rest lies in the portal's one writable folder.
type Store struct{ Root site.Root }

// IDOf names the record of a secret, and does not reveal the secret.
func IDOf(secret string) string {
	sum := sha256.Sum256([]byte("id " + secret))
	return hex.EncodeToString(sum[:16])
}

func (s Store) path(kind, id string) string {
	return s.Root.Path("addons", "."+kind+"-"+filepath.Base(id))
}

func (s Store) paths(kind string) (paths []string, err error) {
	entries, err := os.ReadDir(s.Root.Path("addons"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "."+kind+"-") {
			paths = append(paths, s.Root.Path("addons", entry.Name()))
		}
	}
	return paths, err
}

// read follows no link and waits for no pipe, since two users write the folder.
func read(path string, value any) (found bool, err error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer f.Close()
	if err := json.NewDecoder(io.LimitReader(f, recordLimit)).Decode(value); err != nil {
		return false, fmt.Errorf("%s is damaged, so delete it: %w", path, err)
	}
	return true, nil
}

// write replaces the name itself, so it never writes through a link that the other user has left there.
func write(path string, value any) error {
	data, err := json.Marshal(value)
	if err = errors.Join(err, files.MakeDir(filepath.Dir(path), 0o775)); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, files.Public, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(files.Public))
}

func cipherOf(secret string) cipher.AEAD {
	key := sha256.Sum256([]byte("key " + secret))
	block, _ := aes.NewCipher(key[:]) // the key has a valid size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// Tokens are what a sign-in keeps sealed. Access is the bearer for addons, and the others are the provider's.
type Tokens struct {
	Access, Refresh, ID string
	// Expires is the end of the provider's access token.
	Expires time.Time
}

func seal(secret string, tokens Tokens) []byte {
	plain, _ := json.Marshal(tokens)
	return cipherOf(secret).Seal(nil, nil, plain, nil)
}

func unseal(secret string, sealed []byte) (tokens Tokens, ok bool) {
	plain, err := cipherOf(secret).Open(nil, nil, sealed, nil)
	return tokens, err == nil && json.Unmarshal(plain, &tokens) == nil
}
