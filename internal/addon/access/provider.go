package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"mothership/internal/addon"
	"mothership/internal/addon/bearer"
	"mothership/internal/engine/recent"
	"mothership/internal/files"
	"mothership/internal/site/local"
)

// A Provider is the site's OIDC provider.
type Provider struct {
	Client     *http.Client
	env        local.Env
	logged     recent.Reading[struct{}]
	discovered atomic.Pointer[oidc.Provider]
}

func newProvider(env local.Env) (*Provider, error) {
	s := env.Settings.Portal
	transport := http.DefaultTransport.(*http.Transport).Clone()
	p := &Provider{env: env, Client: &http.Client{Timeout: 10 * time.Second, Transport: transport}}
	if s.CAFile == "" {
		return p, nil
	}
	text, err := files.ReadText(s.CAFile)
	if err != nil {
		return nil, fmt.Errorf("portal.ca_file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("portal.ca_file: %s holds no PEM certificate", s.CAFile)
	}
	transport.TLSClientConfig, transport.Proxy = &tls.Config{RootCAs: roots}, nil
	return p, nil
}

// logPause keeps an outage from filling the log, since each open page asks again every second.
const logPause = time.Minute

var errUnusable = addon.Unreachable.Errorf(
	"the sign-in provider cannot be used just now, and the portal's log says why; a link from 'mothership portal' works without it")

// Unusable is the error for a provider that is down. It is no reason to sign anybody out.
// The cause goes to the log: it tells a user nothing, and callers who are not signed in get this error too.
func (p *Provider) Unusable(cause error) error {
	if !errors.Is(cause, context.Canceled) { // the caller has gone, which says nothing of the provider
		_, _ = p.logged.Get(logPause, func() (struct{}, error) {
			p.env.Log.Warnf("the sign-in provider cannot be used: %.300s", cause)
			return struct{}{}, nil
		})
	}
	return errUnusable
}

// Discover reads the provider's document once.
func (p *Provider) Discover(ctx context.Context) (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.Client), p.env.Settings.Portal.Issuer)
	if err != nil {
		return nil, p.Unusable(err)
	}
	p.discovered.Store(found)
	return found, nil
}

// compactJWT is the one form that is accepted, so that BearerID reads the same claims as the verifier.
var compactJWT = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]+$`)

var errExpired = addon.SignedOut.Errorf("the token is refused: it has expired")

// Verify checks an access token.
func (p *Provider) Verify(ctx context.Context, token string) (claims bearer.Claims, err error) {
	if !compactJWT.MatchString(token) {
		return claims, addon.SignedOut.Errorf("the token is refused: it is not a signed JWT, or a part of it is missing")
	}
	found, err := p.Discover(ctx)
	if err != nil {
		return claims, err
	}
	verified, err := found.Verifier(&oidc.Config{ClientID: cmp.Or(p.env.Settings.Portal.Audience, p.env.Settings.Portal.ClientID)}).Verify(ctx, token)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return claims, errExpired
	}
	if err != nil {
		// The library's error does not tell a bad signature from keys that could not be fetched.
		return claims, cmp.Or(p.servesKeys(ctx, found), addon.SignedOut.Errorf("the token is refused: it is not signed by the provider, or is not for the portal"))
	}
	return claims, verified.Claims(&claims)
}

func (p *Provider) servesKeys(ctx context.Context, found *oidc.Provider) error {
	var document struct {
		Keys string `json:"jwks_uri"`
	}
	_ = found.Claims(&document) // it was read as JSON before
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, document.Keys, nil)
	if err != nil {
		return p.Unusable(err)
	}
	return p.Send(request)
}

// Send makes a request whose answer has nothing to say but its status.
func (p *Provider) Send(request *http.Request) error {
	reply, err := p.Client.Do(request)
	if err != nil {
		return p.Unusable(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return p.Unusable(errors.New(reply.Status))
	}
	return nil
}
