package unifi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"mothership/internal/device/https"
	"mothership/internal/engine"
	"mothership/internal/files"
)

// A session is kept on disk and shared by all runs, since logins are rate-limited.
type session struct {
	Cookie, CSRF string
	Prefix       string // of every path, on UniFi OS
}

// renew replaces a session that is missing or was refused: by the one that another run has stored, else by logging in.
func (c *Client) renew(ctx context.Context, stale *session) error {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if c.session.Load().Cookie != stale.Cookie {
		return nil
	}
	lock, err := files.WaitLock(ctx, c.lock, files.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Release()
	var stored session
	if found, _ := files.ReadJSON(c.path, &stored); found && stored.Cookie != "" && stored.Cookie != stale.Cookie {
		c.session.Store(&stored)
		return nil
	}
	fresh, path := session{Prefix: "/proxy/network"}, "/api/auth/login"
	if _, err = c.http.Send(ctx, https.Request{Method: http.MethodGet, Path: "/"}); https.Status(err) == http.StatusFound {
		fresh.Prefix, path = "", "/api/login" // a standalone controller
	} else if err != nil {
		return err
	}
	reply, err := c.logIn(ctx, path)
	if err != nil {
		return err
	}
	var cookies []string
	for _, cookie := range (&http.Response{Header: reply.Header}).Cookies() {
		cookies = append(cookies, cookie.Name+"="+cookie.Value)
	}
	if fresh.Cookie, fresh.CSRF = strings.Join(cookies, "; "), reply.Header.Get("X-CSRF-Token"); fresh.Cookie == "" {
		return errors.New("unifi gives no session for the login: use a local admin without MFA")
	}
	return c.keep(fresh)
}

// loginTries spans two minutes of pauses, which outlasts UniFi's limit on logins.
const loginTries = 9

// logIn tries again only when the login is throttled. A wrong password is sent once, so that the account is not locked.
func (c *Client) logIn(ctx context.Context, path string) (reply https.Reply, err error) {
	_ = engine.Retry(ctx, loginTries, nil, func() error { // err keeps the last answer
		reply, err = c.http.Send(ctx, https.Request{Method: http.MethodPost, Path: path, JSON: c.login})
		if https.Status(err) == http.StatusTooManyRequests {
			return err
		}
		return nil
	})
	return reply, err
}

func (c *Client) keep(s session) error {
	c.session.Store(&s)
	return files.WriteJSON(c.path, s, files.Private)
}

func (c *Client) send(ctx context.Context, method, path string, body any) (reply https.Reply, err error) {
	// The rounds: no session yet, a stored one that has expired, a new one.
	for range 3 {
		s := c.session.Load()
		if s.Cookie != "" {
			reply, err = c.http.Send(ctx, https.Request{Method: method, Path: s.Prefix + path, JSON: body, Repeatable: method == http.MethodPut})
			if token := reply.Header.Get("X-Updated-Csrf-Token"); token != "" && token != s.CSRF {
				err = errors.Join(err, c.keep(session{s.Cookie, token, s.Prefix}))
			}
			if https.Status(err) != http.StatusUnauthorized {
				break
			}
		}
		if err := c.renew(ctx, s); err != nil {
			return reply, err
		}
	}
	return reply, err
}
