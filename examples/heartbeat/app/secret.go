package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"time"
)

// tokenPlace binds the token's ciphertext to its table, row and field, so that it opens nowhere else.
const tokenPlace = "settings|1|token"

// A secret is stored sealed, and leaves the API only as whether it is set.
type secret struct {
	Sealed    []byte    `json:"sealed"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

// A vault is AES-256-GCM under a generated key that is kept apart from the data.
type vault struct{ cipher.AEAD }

func newVault(generated string) vault {
	key := sha256.Sum256([]byte(generated))
	block, _ := aes.NewCipher(key[:]) // neither call fails for a key of this size
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return vault{gcm}
}

func (v vault) seal(place, text string) secret {
	return secret{v.Seal(nil, nil, []byte(text), []byte(place)), time.Now()}
}

func (v vault) open(place string, s secret) (string, error) {
	if s.Sealed == nil {
		return "", nil
	}
	text, err := v.Open(nil, nil, s.Sealed, []byte(place))
	if err != nil {
		return "", errors.New("the token was stored under another key: enter it again")
	}
	return string(text), nil
}
