// Package access says whom a credential stands for. The portal and the executor each ask it for themselves.
//
// Whatever an addon receives identifies a user, and is never an admin's: see User.AddonBearer.
package access

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/bearer"
	"mothership/internal/addon/signin"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
)

// A User is whoever a valid credential stands for.
type User struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles"`
	Admin bool     `json:"admin"`
	// Expires is zero for a paired device.
	Expires time.Time `json:"expires,omitzero"`
	// AddonBearer is what addons get for this user. If it is a provider's bearer, it must be marked first: see Unmarked.
	AddonBearer string `json:"-"`
	// ID names the session, or else the bearer, for marks.
	ID string `json:"-"`
	// Session is nil for a bearer.
	Session *signin.Session `json:"session,omitempty"`
	// Unmarked says that it is a provider's bearer that no addon has received through the portal.
	Unmarked bool `json:"-"`
	// Handed says that it is a bearer for addons, so its roles count for nothing here.
	Handed bool `json:"-"`
}

// MayAct reports whether the user may read logs and run actions. No provider's bearer may, since that could be one that an addon has seen.
func (u User) MayAct() bool { return u.Admin && !u.Unmarked }

// A Checker checks credentials.
type Checker struct {
	Store signin.Store
	// Provider is nil without OIDC.
	Provider *Provider
	settings settings.Portal
}

// New asks nothing of the provider yet, so its caller starts while that is down.
func New(env local.Env) (c *Checker, err error) {
	c = &Checker{Store: signin.Store{Root: env.Config}, settings: env.Settings.Portal}
	if c.settings.Issuer != "" {
		c.Provider, err = newProvider(env)
	}
	return c, err
}

// CredentialOf returns what a request has after "Bearer", or "".
func CredentialOf(r *http.Request) string {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(credential)
}

// Check fails with addon.SignedOut only if the credential is bad, and not if it cannot be checked just now.
func (c *Checker) Check(ctx context.Context, credential string) (User, error) {
	if credential == "" {
		return User{}, addon.SignedOut.Errorf("sign in first")
	}
	if signin.IsCredential(credential) {
		return c.checkSession(ctx, credential)
	}
	claims, err := bearer.Verify(c.Store.Root, credential)
	switch {
	case errors.Is(err, bearer.ErrForeign) && c.Provider != nil:
		return c.checkProviders(ctx, credential)
	case err != nil:
		return User{}, addon.SignedOut.Errorf("the token is refused: %w", err)
	}
	user := c.userOf(claims)
	user.ID, user.Handed, user.AddonBearer = signin.IDOf(claims.ID), claims.ForAddons == "", cmp.Or(claims.ForAddons, credential)
	user.Admin = user.Admin && !user.Handed
	mark, err := c.Store.MarkOf(user.ID)
	mark.Session = claims.Device
	return user, cmp.Or(err, c.requireLive(mark))
}

func (c *Checker) checkSession(ctx context.Context, credential string) (User, error) {
	session, tokens, err := c.Store.Open(credential)
	if err != nil {
		return User{}, err
	}
	user := User{Name: session.User, Roles: []string{c.settings.AdminRole}, Admin: true}
	if !session.Paired {
		if c.Provider == nil {
			return User{}, signin.ErrEnded
		}
		claims, err := c.Provider.Verify(ctx, tokens.Access)
		if errors.Is(err, errExpired) && tokens.Refresh != "" { // only the provider's refusal ends such a sign-in
			return User{}, c.Provider.Unusable(errors.New("the sign-in is not renewed yet"))
		}
		if err != nil {
			return User{}, err
		}
		user = c.userOf(claims)
	}
	user.ID, user.Session, user.AddonBearer = session.ID, &session, tokens.Access
	return user, nil
}

func (c *Checker) checkProviders(ctx context.Context, token string) (User, error) {
	claims, err := c.Provider.Verify(ctx, token)
	if err != nil {
		return User{}, err
	}
	user := c.userOf(claims)
	user.ID, user.AddonBearer = BearerID(token), token
	mark, err := c.Store.MarkOf(user.ID)
	user.Handed, user.Unmarked = mark.Exists(), !mark.Exists()
	user.Admin = user.Admin && !user.Handed
	return user, cmp.Or(err, c.requireLive(mark))
}

// BearerID names a provider's bearer by what it says. Its spelling and its signature can be changed without the key.
func BearerID(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(payload)
	return signin.IDOf(string(claims))
}

func (c *Checker) requireLive(mark signin.Mark) error {
	if mark.Ended {
		return signin.ErrEnded
	}
	if mark.Session == "" {
		return nil
	}
	if _, live, err := c.Store.Session(mark.Session); !live {
		return cmp.Or(err, signin.ErrEnded)
	}
	return nil
}

func (c *Checker) userOf(claims bearer.Claims) User {
	client := cmp.Or(claims.Client, claims.ClientID, c.settings.ClientID)
	trusted := client == c.settings.ClientID || slices.Contains(c.settings.AdminClients, client)
	roles := append(append([]string{}, claims.Groups...), claims.RealmAccess.Roles...)
	slices.Sort(roles)
	return User{
		Name: claims.Name(), Roles: slices.Compact(roles), Expires: claims.Expiry.Time(),
		Admin: trusted && slices.Contains(roles, c.settings.AdminRole),
	}
}
