package repo

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/settings"
)

const openPGPHeader = "-----BEGIN PGP PUBLIC KEY BLOCK-----"

// A keyring holds the keys that may sign a repository's commits.
type keyring struct {
	ssh     []ssh.PublicKey
	openPGP []string // armored
}

// keyringOf reads the settings itself, so that no caller can move a checkout without them. It is nil if any commit will do.
func keyringOf(r site.Repository) (*keyring, error) {
	s, err := settings.Load(settings.Path())
	if err != nil || r.Name != s.Update.Repository || len(s.Update.SigningKeys) == 0 {
		return nil, err
	}
	var keys keyring
	for i, entry := range s.Update.SigningKeys {
		text, place := []byte(entry), fmt.Sprintf("update.signing_keys[%d]", i)
		if filepath.IsAbs(entry) {
			text, err = files.ReadText(entry)
			place += ": " + entry
		}
		if err == nil {
			err = keys.add(text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", settings.Path(), place, err)
		}
	}
	return &keys, nil
}

func (s *keyring) add(text []byte) error {
	blocks := strings.Split(string(text), openPGPHeader)[1:]
	for _, block := range blocks {
		s.openPGP = append(s.openPGP, openPGPHeader+block)
	}
	found := len(blocks) > 0
	for line := range bytes.Lines(text) {
		if key, _, _, _, err := ssh.ParseAuthorizedKey(line); err == nil {
			s.ssh, found = append(s.ssh, key), true
		}
	}
	if !found {
		return errors.New("holds neither an SSH public key nor an armored OpenPGP one")
	}
	return nil
}

func (s *keyring) signed(commit *object.Commit) bool {
	signature, err := sshsig.Unarmor([]byte(commit.PGPSignature))
	if err != nil {
		return slices.ContainsFunc(s.openPGP, func(ring string) bool {
			_, err := commit.Verify(ring)
			return err == nil
		})
	}
	payload := &plumbing.MemoryObject{}
	return commit.EncodeWithoutSignature(payload) == nil && slices.ContainsFunc(s.ssh, func(key ssh.PublicKey) bool {
		message, err := payload.Reader()
		return err == nil && sshsig.Verify(message, signature, key, signature.HashAlgorithm, "git") == nil
	})
}

// check refuses a commit that none of the keys has signed.
func (s *keyring) check(commit *object.Commit) error {
	if s == nil || s.signed(commit) {
		return nil
	}
	fault := "has no valid signature by a key in update.signing_keys"
	if commit.PGPSignature == "" {
		fault = "is not signed, and the settings name signing keys"
	}
	return fmt.Errorf("commit %s %s: find out who made it, then push a signed commit on top", Short(commit.Hash.String()), fault)
}

// refuseUnsigned is check, with the repository's keys.
func refuseUnsigned(r site.Repository, commit *object.Commit) error {
	keys, err := keyringOf(r)
	if err != nil {
		return err
	}
	return keys.check(commit)
}

// Verify refuses a checkout that must be signed, unless it holds a signed commit without edits.
func Verify(r site.Repository) error {
	if keys, err := keyringOf(r); keys == nil {
		return err
	}
	if _, err := TrustedHead(r); err != nil {
		return err
	}
	c, err := open(r)
	if err != nil {
		return err
	}
	return c.refuseAnyEdit()
}

// TrustedHead returns the commit that is checked out, unless it lacks a signature that it needs.
func TrustedHead(r site.Repository) (string, error) {
	c, err := open(r)
	if err != nil {
		return "", err
	}
	head, err := c.head()
	if err != nil {
		return "", err
	}
	return head.Hash.String(), refuseUnsigned(r, head)
}
