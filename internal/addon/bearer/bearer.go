// Package bearer makes and checks the local bearer, for sites without OIDC and for when their provider is down.
//
// The two halves of the key lie in different folders: the portal reads the public one and cannot sign.
package bearer

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"mothership/internal/files"
	"mothership/internal/site"
)

// The issuer and the audience of a local bearer, and the longest life that one can have.
const (
	Issuer      = "addon-manager"
	Audience    = "addon-portal"
	LongestLife = 12 * time.Hour
)

// Claims is what the portal reads of any bearer, be it local, Authentik's or Keycloak's.
type Claims struct {
	jwt.Claims
	Username    string   `json:"preferred_username,omitempty"`
	Client      string   `json:"azp,omitempty"`
	ClientID    string   `json:"client_id,omitempty"` // what RFC 9068 has in place of azp
	Groups      []string `json:"groups,omitempty"`
	RealmAccess struct {
		Roles []string `json:"roles"`
	} `json:"realm_access"`
	// ForAddons is what addons get in place of this bearer. A local bearer without it is itself one for addons.
	ForAddons string `json:"addon_bearer,omitempty"`
	// Device is the paired device that a bearer for addons was made for.
	Device string `json:"device,omitempty"`
}

// Name is the user's name for people.
func (c Claims) Name() string { return cmp.Or(c.Username, c.Subject) }

func publicPath(root site.Root) string { return root.State("portal", "jwks.json") }

// PublicKeys reads the key set, which is empty until the key is made.
func PublicKeys(root site.Root) (jose.JSONWebKeySet, error) {
	set := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{}}
	_, err := files.ReadJSON(publicPath(root), &set)
	return set, err
}

// Key returns the signing key. It makes one if there is none, and keeps the public half in step.
func Key(ctx context.Context, root site.Root) (key jose.JSONWebKey, err error) {
	lock, err := files.WaitLock(ctx, root.LockFile("bearer"), files.Exclusive)
	if err != nil {
		return key, err
	}
	defer lock.Release()
	private, err := privateKey(root.State("keys", "bearer.pem"))
	if err != nil {
		return key, err
	}
	key = jose.JSONWebKey{Key: private, Algorithm: string(jose.EdDSA), Use: "sig"}
	thumbprint, err := key.Thumbprint(crypto.SHA256)
	if err != nil {
		return key, err
	}
	key.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	if set, _ := PublicKeys(root); len(set.Key(key.KeyID)) > 0 {
		return key, nil
	}
	return key, files.WriteJSON(publicPath(root), jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}}, files.Public)
}

func privateKey(path string) (ed25519.PrivateKey, error) {
	if !files.Exists(path) {
		_, key, _ := ed25519.GenerateKey(nil)
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err = errors.Join(err, files.MakeDir(filepath.Dir(path), 0o700)); err != nil {
			return nil, err
		}
		return key, files.Write(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), files.Private)
	}
	text, err := files.Read(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s: not an Ed25519 key: delete it, and a new one is made", path)
}

// Sign makes an admin's bearer. It holds a second one with the same id, which is all that addons get.
func Sign(key jose.JSONWebKey, user, role string, expires time.Time) (token string, err error) {
	claims := newClaims(user, role, expires)
	if claims.ForAddons, err = sign(key, claims); err != nil {
		return "", err
	}
	return sign(key, claims)
}

// SignForAddons makes the bearer that a paired device hands to addons.
func SignForAddons(key jose.JSONWebKey, device, user, role string, expires time.Time) (string, error) {
	claims := newClaims(user, role, expires)
	claims.Device = device
	return sign(key, claims)
}

// newClaims puts the role where addons written for either provider look for it.
func newClaims(user, role string, expires time.Time) Claims {
	claims := Claims{Username: user, Groups: []string{role}, Claims: jwt.Claims{
		ID: rand.Text(), Issuer: Issuer, Subject: user, Audience: jwt.Audience{Audience},
		IssuedAt: jwt.NewNumericDate(time.Now()), Expiry: jwt.NewNumericDate(expires),
	}}
	claims.RealmAccess.Roles = claims.Groups
	return claims
}

func sign(key jose.JSONWebKey, claims Claims) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(claims).Serialize()
}

// ErrForeign means that a token does not claim to be a local bearer.
var ErrForeign = errors.New("it is not a token of 'mothership addon token'")

// Verify checks a local bearer.
func Verify(root site.Root, token string) (claims Claims, err error) {
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil || json.Unmarshal(signed.UnsafePayloadWithoutVerification(), &claims) != nil || claims.Issuer != Issuer {
		return Claims{}, ErrForeign
	}
	keys, err := PublicKeys(root)
	if err != nil {
		return Claims{}, err
	}
	switch _, err := signed.Verify(keys); {
	case err != nil:
		return Claims{}, errors.New("it was not signed with this site's key")
	case !claims.Audience.Contains(Audience):
		return Claims{}, errors.New("it is meant for another audience")
	case !claims.Expiry.Time().After(time.Now()):
		return Claims{}, errors.New("it has expired")
	}
	return claims, nil
}
