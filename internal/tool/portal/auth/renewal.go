package auth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"mothership/internal/addon/signin"
	"mothership/internal/engine/recent"
)

const (
	// roleAge is how long a session in use goes without asking the provider, and so how long a lost role can go unnoticed.
	roleAge = 30 * time.Second
	// renewalPause is the least time between two renewals that are due.
	renewalPause = 2 * time.Second
)

// A renewal lets one request at a time use a session's refresh token, which may work only once.
type renewal struct {
	sync.Mutex
	last    recent.Reading[struct{}]
	started atomic.Bool
}

func (f *flow) renewalOf(credential string) *renewal {
	stored, _ := f.renewals.LoadOrStore(signin.IDOf(credential), new(renewal))
	return stored.(*renewal)
}

// keepAlive renews a session that is due. While the access token is good, an outage of the provider ends nothing.
func (f *flow) keepAlive(ctx context.Context, credential string) error {
	session, tokens, err := f.store.Open(credential)
	if err != nil || session.Paired {
		return err
	}
	age, life := time.Since(session.Renewed), tokens.Expires.Sub(session.Renewed)
	due := min(roleAge, life/2)
	switch {
	case tokens.Refresh == "" && age >= life:
		return cmp.Or(f.store.End(session.ID), signin.ErrEnded)
	case tokens.Refresh == "" || age < due:
		return nil
	case age > life*9/10:
		if err := f.renew(ctx, credential, renewalPause); err != nil && time.Now().After(tokens.Expires) {
			return err
		}
		return nil
	}
	f.renewSoon(ctx, credential)
	return nil
}

// renewSoon waits a moment for a renewal, so that a page that is opened after a pause has the current role. A slow provider delays one request.
func (f *flow) renewSoon(ctx context.Context, credential string) {
	r := f.renewalOf(credential)
	if r.started.Swap(true) {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer r.started.Store(false)
		_ = f.renew(ctx, credential, renewalPause) // a refusal ends the session, and an outage changes nothing
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

// renew trades the refresh token, unless that was tried within maxAge. It outlives its request: the new token must be stored.
func (f *flow) renew(ctx context.Context, credential string, maxAge time.Duration) error {
	r := f.renewalOf(credential)
	_, err := r.last.Get(maxAge, func() (struct{}, error) {
		r.Lock()
		defer r.Unlock()
		return struct{}{}, f.trade(context.WithoutCancel(ctx), credential)
	})
	return err
}

func (f *flow) trade(ctx context.Context, credential string) error {
	session, tokens, err := f.store.Open(credential)
	if err != nil || tokens.Refresh == "" {
		return err
	}
	config, _, err := f.config(ctx)
	if err != nil {
		return err
	}
	token, err := config.TokenSource(oidc.ClientContext(ctx, f.provider.Client), &oauth2.Token{RefreshToken: tokens.Refresh}).Token()
	if refusalOf(err) != "" {
		return cmp.Or(f.store.End(session.ID), signin.ErrEnded)
	}
	if err != nil {
		return f.provider.Unusable(err)
	}
	return f.save(ctx, credential, session, tokens, token)
}

// end ends the session here, calls ended, and then revokes its tokens at the provider.
func (f *flow) end(ctx context.Context, credential string, ended func()) (out signedOut, err error) {
	r := f.renewalOf(credential)
	r.Lock()
	defer r.Unlock()
	session, tokens, err := f.store.Open(credential)
	if err == nil {
		err = f.store.End(session.ID)
	}
	if err != nil {
		return out, err
	}
	ended()
	f.renewals.Delete(signin.IDOf(credential))
	f.store.Prune()
	ctx = context.WithoutCancel(ctx)
	_, offered, err := f.config(ctx)
	if err == nil && offered.Revocation != "" && tokens.Refresh != "" {
		err = f.revoke(ctx, offered.Revocation, tokens.Refresh)
	}
	if err != nil {
		f.env.Log.Warnf("the sign-in of %q was not revoked at the provider: %s", session.User, err)
		return signedOut{Warning: "You are signed out of the portal. The sign-in provider did not answer, so you may still be signed in there."}, nil
	}
	if next, err := url.Parse(offered.EndSession); err == nil && next.Host != "" {
		query := next.Query()
		query.Set("client_id", f.env.Settings.Portal.ClientID)
		if tokens.ID != "" {
			query.Set("id_token_hint", tokens.ID)
		}
		next.RawQuery = query.Encode()
		out.Next = next.String()
	}
	return out, nil
}

// revoke follows RFC 7009.
func (f *flow) revoke(ctx context.Context, endpoint, refresh string) error {
	client := f.env.Settings.Portal.ClientID
	form := url.Values{"token": {refresh}, "token_type_hint": {"refresh_token"}}
	if f.secret == "" {
		form.Set("client_id", client)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return errors.New("its revocation_endpoint is no URL")
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if f.secret != "" {
		request.SetBasicAuth(url.QueryEscape(client), url.QueryEscape(f.secret))
	}
	return f.provider.Send(request)
}
