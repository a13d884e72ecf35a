package appstore

import (
	"cmp"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
)

// The pair of keys with which an app signs web push messages, and the encoding that marks them.
const (
	vapidPrivateKey = "VAPID_PRIVATE_KEY"
	vapidPublicKey  = "VAPID_PUBLIC_KEY"
	vapid           = "vapid"
)

const defaultRandomLength = 32

// Generate makes a value for a random field. earlier has the values of the fields before it.
// The field's min counts the characters of a hex value, and the bytes of a base64 value.
func (f Field) Generate(earlier map[string]string) (string, error) {
	if f.encoding == vapid {
		return f.vapidKey(earlier[vapidPrivateKey])
	}
	random := make([]byte, cmp.Or(f.min, defaultRandomLength))
	if _, err := rand.Read(random); err != nil {
		return "", err
	}
	if f.encoding == "base64" {
		return base64.StdEncoding.EncodeToString(random), nil
	}
	return hex.EncodeToString(random)[:len(random)], nil
}

func (f Field) vapidKey(private string) (string, error) {
	if f.Variable == vapidPrivateKey {
		key, err := ecdh.P256().GenerateKey(rand.Reader)
		if err != nil {
			return "", err
		}
		return base64.RawURLEncoding.EncodeToString(key.Bytes()), nil
	}
	raw, _ := base64.RawURLEncoding.DecodeString(private) // the key's own check follows
	key, err := ecdh.P256().NewPrivateKey(raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w", vapidPrivateKey, err)
	}
	return base64.RawURLEncoding.EncodeToString(key.PublicKey().Bytes()), nil
}
