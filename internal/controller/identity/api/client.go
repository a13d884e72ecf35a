// Package api is a thin client of Authentik's API, for 2025.2 to 2026.
package api

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"mothership/internal/component"
	"mothership/internal/device/https"
	"mothership/internal/identity"
	"mothership/internal/site/settings"
)

// A Client talks to one Authentik.
type Client struct{ *https.Client }

// New returns a client for the Authentik that the settings, the environment or the credentials file name.
func New(d settings.Device) (Client, error) {
	login, err := identity.ReadLogin(d)
	switch d.URL = login.URL; {
	case err != nil:
		return Client{}, err
	case login.URL == "":
		return Client{}, component.Unconfigured("Authentik")
	case login.Token == "":
		return Client{}, https.Missing("authentik", login.File, "token")
	}
	client, err := https.New("authentik", d)
	if err != nil {
		return Client{}, err
	}
	client.Conceal(login.Token)
	client.Prepare = func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+login.Token) }
	return Client{client}, nil
}

// Body is the fields of a request.
type Body = map[string]any

// Call sends one request. Paths are as in the API's reference, and end in a slash.
func (c Client) Call(ctx context.Context, method, path string, body Body, result any) error {
	request := https.Request{Method: method, Path: "/api/v3" + path, Repeatable: method != http.MethodPost}
	if body != nil {
		request.JSON = body
	}
	err := c.do(ctx, request, result)
	if method == http.MethodDelete && https.Status(err) == http.StatusNotFound {
		return nil
	}
	return err
}

func (c Client) do(ctx context.Context, request https.Request, result any) error {
	err := c.Do(ctx, request, result)
	if https.Status(err) == http.StatusForbidden && strings.Contains(err.Error(), "Token invalid/expired") {
		return fmt.Errorf("%w. A token that is set to expire gets a new key then: switch Expiring off in Authentik, and copy its key again", err)
	}
	return err
}

// List reads every page of a collection. It returns all of it or an error, never a part.
func List[T any](ctx context.Context, c Client, path string, filter url.Values) (all []T, err error) {
	query := url.Values{"page_size": {"100"}}
	maps.Copy(query, filter)
	for page := 1; page != 0; {
		var reply struct {
			Pagination *struct{ Next, Current float64 }
			Results    []T
		}
		query.Set("page", strconv.Itoa(page))
		if err := c.do(ctx, https.Request{Method: http.MethodGet, Path: "/api/v3" + path, Query: query}, &reply); err != nil {
			return nil, err
		}
		// A page may be empty, since policies filter it afterwards. Only its own number says where the list goes on.
		switch p := reply.Pagination; {
		case p == nil || reply.Results == nil:
			return nil, fmt.Errorf("authentik: page %d of %s is not a page", page, path)
		case int(p.Current) != page || p.Next != 0 && int(p.Next) != page+1:
			return nil, fmt.Errorf("authentik: the pages of %s go in a circle or skip: page %d says that it is %v, and that %v is next", path, page, p.Current, p.Next)
		}
		all, page = append(all, reply.Results...), int(reply.Pagination.Next)
	}
	return all, nil
}
