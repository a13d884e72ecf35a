// Package api is a thin client of the OPNsense API, for 25.7 to 26.7.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"mothership/internal/component"
	"mothership/internal/device/https"
	"mothership/internal/engine"
	"mothership/internal/site/settings"
)

// A Client talks to the firewall.
type Client struct{ http *https.Client }

// New returns a client for the firewall in the settings.
func New(d settings.Device) (Client, error) {
	if d.URL == "" {
		return Client{}, component.Unconfigured("OPNsense")
	}
	path := https.CredentialsFile(d, https.OPNsenseCredentials)
	login, err := https.ReadCredentials(path, "key", "secret")
	if err != nil {
		return Client{}, err
	}
	key, secret := cmp.Or(os.Getenv("OPNSENSE_TOKEN"), login["key"]), cmp.Or(os.Getenv("OPNSENSE_SECRET"), login["secret"])
	if key == "" || secret == "" {
		return Client{}, https.Missing("opnsense", path, "key", "secret")
	}
	client, err := https.New("opnsense", d)
	if err != nil {
		return Client{}, err
	}
	client.Conceal(key, secret)
	client.Prepare = func(r *http.Request) { r.SetBasicAuth(key, secret) }
	return Client{client}, nil
}

// Get reads a path such as firewall/filter/get.
func (c Client) Get(ctx context.Context, path string, result any) error {
	return c.http.Do(ctx, https.Request{Method: http.MethodGet, Path: "/api/" + path}, result)
}

// Lacks reports whether an error means that this version, or its plugins, have no such API.
func Lacks(err error) bool { return https.Status(err) == http.StatusNotFound }

// Post sends a body, or with nil an empty one, and requires an answer that says that it worked.
// Everything that is posted sets a state, so it is safe to repeat. A refusal comes with HTTP 200.
func (c Client) Post(ctx context.Context, path string, body any) error {
	var reply struct {
		Result, Status string
		Validations    json.RawMessage
	}
	if err := c.http.Do(ctx, https.Request{Method: http.MethodPost, Path: "/api/" + path, JSON: cmp.Or[any](body, struct{}{}), Repeatable: true}, &reply); err != nil {
		return err
	}
	switch strings.ToLower(strings.TrimSpace(cmp.Or(reply.Result, reply.Status))) {
	case "saved", "deleted", "not found", "ok":
		return nil
	}
	return engine.PermanentFault("refused", fmt.Errorf("opnsense refuses %s: %.400s", path, c.http.Redact(cmp.Or(string(reply.Validations), reply.Result, reply.Status, "it gives no reason"))))
}
