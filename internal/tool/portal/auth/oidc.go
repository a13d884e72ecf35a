package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"mothership/internal/addon"
	"mothership/internal/addon/bearer"
	"mothership/internal/files"
	"mothership/internal/site/settings"
	"mothership/internal/tool/portal/wire"
)

// A provider runs the code flow with PKCE. The browser keeps the state, the verifier and the tokens, so the portal keeps no session.
type provider struct {
	settings   settings.Portal
	secret     string
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

func newProvider(s settings.Portal) (p *provider, err error) {
	p = &provider{settings: s, client: &http.Client{Timeout: 10 * time.Second}}
	if s.ClientSecretFile != "" {
		if p.secret, err = files.ReadSecret(s.ClientSecretFile); err != nil {
			return nil, fmt.Errorf("portal.client_secret_file: %w", err)
		}
	}
	if s.CAFile != "" {
		roots := x509.NewCertPool()
		text, err := files.ReadText(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("portal.ca_file: %w", err)
		}
		if !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("portal.ca_file: %s holds no PEM certificate", s.CAFile)
		}
		p.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	}
	return p, nil
}

func (p *provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.settings.Issuer)
	if err != nil {
		return nil, addon.Unreachable.Errorf("the sign-in provider cannot be used: %.300w; 'mothership addon token' works without it", err)
	}
	p.discovered.Store(found)
	return found, nil
}

func (p *provider) verify(ctx context.Context, token string) (claims bearer.Claims, err error) {
	found, err := p.discover(ctx)
	if err != nil {
		return claims, err
	}
	verified, err := found.Verifier(&oidc.Config{ClientID: cmp.Or(p.settings.Audience, p.settings.ClientID)}).Verify(ctx, token)
	if err == nil {
		err = verified.Claims(&claims)
	}
	return claims, err
}

func (p *provider) config(ctx context.Context) (*oauth2.Config, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	config := &oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: p.secret, Endpoint: found.Endpoint(),
		RedirectURL: p.settings.Callback(), Scopes: []string{oidc.ScopeOpenID, "profile"},
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if found.Claims(&offered) == nil && slices.Contains(offered.Scopes, oidc.ScopeOfflineAccess) {
		config.Scopes = append(config.Scopes, oidc.ScopeOfflineAccess) // without it, Authentik gives no refresh token
	}
	if p.secret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return config, nil
}

func (p *provider) start(r *http.Request) (any, error) {
	config, err := p.config(r.Context())
	if err != nil {
		return nil, err
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	return map[string]string{"url": config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)), "state": state, "verifier": verifier}, nil
}

// A grant is what a browser trades for tokens: a code with its verifier, or a refresh token.
type grant struct{ Code, Verifier, Refresh string }

func (g grant) trade(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
	if g.Refresh != "" {
		return config.TokenSource(ctx, &oauth2.Token{RefreshToken: g.Refresh}).Token()
	}
	return config.Exchange(ctx, g.Code, oauth2.VerifierOption(g.Verifier))
}

// redeem answers 400 only if the provider refuses the grant, so that a browser keeps its refresh token through an outage.
func (p *provider) redeem(r *http.Request) (any, error) {
	var g grant
	if err := wire.Read(r, &g); err != nil {
		return nil, err
	}
	config, err := p.config(r.Context())
	if err != nil {
		return nil, err
	}
	token, err := g.trade(oidc.ClientContext(r.Context(), p.client), config)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode != "" && refusal.Response.StatusCode < 500 {
		return nil, addon.BadRequest.Errorf("the provider did not complete the sign-in: %.300w", err)
	} else if err != nil {
		return nil, addon.Unreachable.Errorf("the sign-in provider cannot be used: %.300w", err)
	}
	claims, err := p.verify(r.Context(), token.AccessToken)
	if err != nil {
		return nil, addon.Unreachable.Errorf("the provider's access token is refused: %w; it must be a signed JWT with the portal's audience", err)
	}
	// A span, since the browser's clock may be wrong.
	return map[string]any{"token": token.AccessToken, "refresh": token.RefreshToken, "seconds": time.Until(claims.Expiry.Time()).Seconds()}, nil
}
