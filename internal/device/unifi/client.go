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

	"mothership/internal/device/https"
	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network/equipment"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
)

// A Record is a device, network, port profile or WLAN.
type Record = *jsondoc.Object

// A Client talks to the controller's default site.
type Client struct {
	http       *https.Client
	login      map[string]string
	path, lock string
	session    atomic.Pointer[session]
	renewing   sync.Mutex
}

func readLogin(d settings.Device) (login map[string]string, path string, err error) {
	path = https.CredentialsFile(d, ".unifi-os-credentials.txt")
	login, err = https.ReadCredentials(path, "url", "username", "password")
	return login, path, err
}

// URL is the controller's address in the settings, else in the credentials file, or "".
func URL(d settings.Device) string {
	login, _, _ := readLogin(d) // New tells of a file that cannot be read
	return cmp.Or(d.URL, login["url"])
}

// New returns a client for the controller that the settings, the credentials file or the inventory names.
func New(env local.Env) (*Client, error) {
	d := env.Settings.UniFi
	login, path, err := readLogin(d)
	inventory, unreadable := equipment.Read(env.Config)
	switch d.URL = cmp.Or(URL(d), inventory.UniFiURL()); {
	case err != nil || unreadable != nil:
		return nil, cmp.Or(err, unreadable)
	case d.URL == "":
		return nil, errors.New("no UniFi controller is named: set [unifi] url in the settings")
	case login["username"] == "" || login["password"] == "":
		return nil, https.Missing("unifi", path, "username", "password")
	}
	name := fmt.Sprintf(".unifi-%.6x.json", sha256.Sum256([]byte(d.URL+" "+login["username"])))
	c := &Client{login: map[string]string{"username": login["username"], "password": login["password"]}, path: env.Config.State("secrets", name), lock: env.Config.LockFile("unifi")}
	if c.http, err = https.New("unifi", d); err != nil {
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

// do calls a path such as rest/networkconf. A refusal may come with HTTP 200, and may echo a passphrase, so only its message is shown.
func (c *Client) do(ctx context.Context, method, path string, body any) ([]Record, error) {
	if strings.HasPrefix(path, APGroups) {
		return c.doV2(ctx, method, path, body)
	}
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

// doV2 calls the newer API, whose replies have no envelope.
func (c *Client) doV2(ctx context.Context, method, path string, body any) (records []Record, err error) {
	reply, err := c.send(ctx, method, "/v2/api/site/default/"+path, body)
	if err == nil && method == http.MethodGet && json.Unmarshal(reply.Body, &records) != nil {
		err = engine.FinalFault("unreadable", fmt.Errorf("unifi: the reply to %s %s cannot be read", method, path))
	}
	return records, err
}

// List reads a collection.
func (c *Client) List(ctx context.Context, collection string) ([]Record, error) {
	return c.do(ctx, http.MethodGet, collection, nil)
}

// Save changes some fields of the record with an id, or makes one if that is "".
func (c *Client) Save(ctx context.Context, collection, id string, fields any) error {
	method, path := http.MethodPost, collection
	if id != "" {
		method, path = http.MethodPut, path+"/"+id
	}
	_, err := c.do(ctx, method, path, fields)
	return err
}

// Delete removes a record.
func (c *Client) Delete(ctx context.Context, collection, id string) error {
	_, err := c.do(ctx, http.MethodDelete, collection+"/"+id, nil)
	return err
}

// Probe makes a record with a name of its own, reads it back and deletes it.
func (c *Client) Probe(ctx context.Context, collection string, fields map[string]any) error {
	if err := c.Save(ctx, collection, "", fields); err != nil {
		return err
	}
	records, err := c.List(ctx, collection)
	made := Find(records, "name", fmt.Sprint(fields["name"]))
	if made == nil {
		return cmp.Or(err, fmt.Errorf("unifi took %s into %s, and does not list it", fields["name"], collection))
	}
	return c.Delete(ctx, collection, made.String("_id"))
}

// Conceal keeps secrets out of this client's errors.
func (c *Client) Conceal(secrets ...string) { c.http.Conceal(secrets...) }
