// Package unifi is a thin client of a UniFi controller's classic API, which alone can set ports' VLANs.
// Records keep the keys that this package does not know, since a write replaces a whole list.
package unifi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"mothership/internal/device"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/host"
	"mothership/internal/jsondoc"
	"mothership/internal/lan"
)

// A Record is a device, network, port profile or WLAN.
type Record = *jsondoc.Object

// A session is kept on disk and shared by all runs, since logins are rate-limited.
type session struct {
	Cookie, CSRF string
	Prefix       string // of every path, on UniFi OS
}

// A Client talks to the controller's default site.
type Client struct {
	http       *device.Client
	login      map[string]string
	path, lock string
	session    atomic.Pointer[session]
	renewing   sync.Mutex
}

// New returns a client for the controller that the settings, the credentials file or the inventory names.
func New(h host.Host) (*Client, error) {
	d := h.Settings.UniFi
	path := device.CredentialsFile(d, ".unifi-os-credentials.txt")
	login, err := device.ReadCredentials(path, "url", "username", "password")
	inventory, unreadable := lan.Read(h.Config)
	switch d.URL = cmp.Or(d.URL, login["url"], inventory.UniFiURL()); {
	case err != nil || unreadable != nil:
		return nil, cmp.Or(err, unreadable)
	case d.URL == "":
		return nil, errors.New("no UniFi controller is named: set [unifi] url in the settings")
	case login["username"] == "" || login["password"] == "":
		return nil, device.Missing("unifi", path, "username", "password")
	}
	name := fmt.Sprintf(".unifi-%.6x.json", sha256.Sum256([]byte(d.URL+" "+login["username"])))
	c := &Client{login: map[string]string{"username": login["username"], "password": login["password"]}, path: h.Config.State("secrets", name), lock: h.Config.LockFile("unifi")}
	if c.http, err = device.New("unifi", d); err != nil {
		return nil, err
	}
	c.http.Conceal(login["password"])
	c.session.Store(&session{})
	c.http.Prepare = func(r *http.Request) {
		if s := c.session.Load(); s.Cookie != "" && !strings.HasSuffix(r.URL.Path, "/login") {
			r.Header.Set("Cookie", s.Cookie)
			r.Header.Set("X-CSRF-Token", s.CSRF)
		}
	}
	return c, nil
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
	if _, err = c.http.Send(ctx, device.Request{Method: http.MethodGet, Path: "/"}); device.Status(err) == http.StatusFound {
		fresh.Prefix, path = "", "/api/login" // a standalone controller
	} else if err != nil {
		return err
	}
	reply, err := c.http.Send(ctx, device.Request{Method: http.MethodPost, Path: path, JSON: c.login})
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

func (c *Client) keep(s session) error {
	c.session.Store(&s)
	return files.WriteJSON(c.path, s, files.Private)
}

func (c *Client) send(ctx context.Context, method, path string, body any) (reply device.Reply, err error) {
	// The rounds: no session yet, a stored one that has expired, a new one.
	for range 3 {
		s := c.session.Load()
		if s.Cookie != "" {
			reply, err = c.http.Send(ctx, device.Request{Method: method, Path: s.Prefix + path, JSON: body, Repeatable: method == http.MethodPut})
			if token := reply.Header.Get("X-Updated-Csrf-Token"); token != "" && token != s.CSRF {
				err = errors.Join(err, c.keep(session{s.Cookie, token, s.Prefix}))
			}
			if device.Status(err) != http.StatusUnauthorized {
				break
			}
		}
		if err := c.renew(ctx, s); err != nil {
			return reply, err
		}
	}
	return reply, err
}

// do calls a path such as rest/networkconf. A refusal may come with HTTP 200, and may echo a passphrase, so only its message is shown.
func (c *Client) do(ctx context.Context, method, path string, body any) ([]Record, error) {
	reply, err := c.send(ctx, method, "/api/s/default/"+path, body)
	var envelope struct {
		Meta struct{ RC, Msg string }
		Data []Record
	}
	switch unreadable := json.Unmarshal(reply.Body, &envelope); {
	case envelope.Meta.RC == "error":
		return nil, engine.PermanentFault("refused", fmt.Errorf("unifi refuses %s %s: %s", method, path, envelope.Meta.Msg))
	case err == nil && (unreadable != nil || envelope.Meta.RC != "ok"):
		return nil, engine.FinalFault("unreadable", fmt.Errorf("unifi: the reply to %s %s cannot be read", method, path))
	}
	return envelope.Data, err
}

// List reads a collection: stat/device, or rest/ and networkconf, portconf, wlanconf or usergroup.
func (c *Client) List(ctx context.Context, path string) ([]Record, error) {
	return c.do(ctx, http.MethodGet, path, nil)
}

// Save changes some fields of the record with an id, or makes one if that is "".
func (c *Client) Save(ctx context.Context, collection, id string, fields any) error {
	method, path := http.MethodPost, "rest/"+collection
	if id != "" {
		method, path = http.MethodPut, path+"/"+id
	}
	_, err := c.do(ctx, method, path, fields)
	return err
}

// Delete removes a record.
func (c *Client) Delete(ctx context.Context, collection, id string) error {
	_, err := c.do(ctx, http.MethodDelete, "rest/"+collection+"/"+id, nil)
	return err
}

// APGroups lists the groups of access points.
func (c *Client) APGroups(ctx context.Context) (groups []Record, err error) {
	reply, err := c.send(ctx, http.MethodGet, "/v2/api/site/default/apgroups", nil)
	if err == nil {
		err = json.Unmarshal(reply.Body, &groups)
	}
	return groups, err
}

// Probe makes a record with a name of its own, reads it back and deletes it.
func (c *Client) Probe(ctx context.Context, path string, fields map[string]any) error {
	collection := strings.TrimPrefix(path, "rest/")
	if err := c.Save(ctx, collection, "", fields); err != nil {
		return err
	}
	records, err := c.List(ctx, path)
	made := Find(records, "name", fmt.Sprint(fields["name"]))
	if made == nil {
		return cmp.Or(err, fmt.Errorf("unifi took the %s %s, and does not list it", collection, fields["name"]))
	}
	return c.Delete(ctx, collection, made.String("_id"))
}

// Conceal keeps secrets out of this client's errors.
func (c *Client) Conceal(secrets ...string) { c.http.Conceal(secrets...) }
