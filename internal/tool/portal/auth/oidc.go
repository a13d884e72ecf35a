package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/signin"
	"mothership/internal/addon/wire"
	"mothership/internal/files"
	"mothership/internal/site/local"
)

// A flow runs the code flow with PKCE. The provider's tokens stay in the session, sealed with the browser's credential.
type flow struct {
	env      local.Env
	provider *access.Provider
	store    signin.Store
	secret   string
	// renewals holds a *renewal for each session.
	renewals sync.Map
}

func newFlow(env local.Env, checker *access.Checker) (f *flow, err error) {
	f = &flow{env: env, provider: checker.Provider, store: checker.Store}
	if path := env.Settings.Portal.ClientSecretFile; path != "" {
		if f.secret, err = files.ReadSecret(path); err != nil {
			return nil, fmt.Errorf("portal.client_secret_file: %w", err)
		}
	}
	return f, nil
}

// offers is what the provider's document has beyond the endpoints of a sign-in.
type offers struct {
	Scopes     []string `json:"scopes_supported"`
	Revocation string   `json:"revocation_endpoint"`
	EndSession string   `json:"end_session_endpoint"`
}

func (f *flow) config(ctx context.Context) (config *oauth2.Config, offered offers, err error) {
	found, err := f.provider.Discover(ctx)
	if err != nil {
		return nil, offered, err
	}
	portal := f.env.Settings.Portal
	config = &oauth2.Config{
		ClientID: portal.ClientID, ClientSecret: f.secret, Endpoint: found.Endpoint(),
		RedirectURL: portal.Callback(), Scopes: []string{oidc.ScopeOpenID, "profile"},
	}
	if found.Claims(&offered) == nil && slices.Contains(offered.Scopes, oidc.ScopeOfflineAccess) {
		config.Scopes = append(config.Scopes, oidc.ScopeOfflineAccess) // without it, Authentik gives no refresh token
	}
	if f.secret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return config, offered, nil
}

// start makes the provider ask for the password with ?again, which a browser sends after a sign-out.
func (f *flow) start(r *http.Request) (any, error) {
	config, _, err := f.config(r.Context())
	if err != nil {
		return nil, err
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	if r.URL.Query().Has("again") {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	return map[string]string{"url": config.AuthCodeURL(state, options...), "state": state, "verifier": verifier}, nil
}

func (f *flow) redeem(r *http.Request) (any, error) {
	var grant struct{ Code, Verifier string }
	if err := wire.Read(r, &grant); err != nil {
		return nil, err
	}
	config, _, err := f.config(r.Context())
	if err != nil {
		return nil, err
	}
	token, err := config.Exchange(oidc.ClientContext(r.Context(), f.provider.Client), grant.Code, oauth2.VerifierOption(grant.Verifier))
	if code := refusalOf(err); code != "" {
		return nil, addon.BadRequest.Errorf("the provider did not complete the sign-in (%.100s): try again", code)
	}
	if err != nil {
		return nil, f.provider.Unusable(err)
	}
	credential, id := signin.NewCredential()
	session := signin.Session{ID: id, Device: deviceName(r.UserAgent()), Since: time.Now()}
	return signedIn{credential}, f.save(r.Context(), credential, session, signin.Tokens{}, token)
}

// refusalOf is "" for an outage, which refuses nothing.
func refusalOf(err error) string {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || refusal.Response.StatusCode != http.StatusBadRequest && refusal.Response.StatusCode != http.StatusUnauthorized {
		return ""
	}
	return refusal.ErrorCode
}

// save marks the access token before the session holds it, so that no addon can get it while it still counts as an admin's.
func (f *flow) save(ctx context.Context, credential string, session signin.Session, tokens signin.Tokens, token *oauth2.Token) error {
	claims, err := f.provider.Verify(ctx, token.AccessToken)
	if err != nil {
		return addon.Unreachable.Errorf("the provider's access token must be a signed JWT with the portal's audience: %s", err)
	}
	f.store.Prune()
	if err := f.store.Mark(access.BearerID(token.AccessToken), signin.Mark{Session: session.ID, Until: claims.Expiry.Time()}); err != nil {
		return err
	}
	tokens.Access, tokens.Refresh, tokens.Expires = token.AccessToken, token.RefreshToken, claims.Expiry.Time()
	if id, given := token.Extra("id_token").(string); given {
		tokens.ID = id
	}
	session.User, session.Renewed = claims.Name(), time.Now()
	return f.store.Save(credential, session, tokens)
}
