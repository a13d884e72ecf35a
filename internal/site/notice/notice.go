// Package notice tells the site's owner something, by mail and by webhook.
//
// It dials only what the settings or site.json name.
package notice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

// routeLimit bounds one attempt on one route.
const routeLimit = 30 * time.Second

// A Notice is one message.
type Notice struct {
	// Headline becomes the subject, between the site's name and the host's.
	Headline string `json:"headline"`
	// About ends the subject. It names the modules, where the headline does not.
	About  string `json:"about,omitempty"`
	Body   string `json:"body"`
	Urgent bool   `json:"urgent,omitempty"`
}

// ErrNoRoute means that nothing says where notices go.
var ErrNoRoute = errors.New("no notice was sent: set email in site.json, or a webhook in the settings")

// HasRoute reports whether anything says where notices go.
func HasRoute(env local.Env) bool {
	return env.Settings.Notify.Webhook != "" || recipient(env).Email != ""
}

// Send delivers a notice on every route that is configured, and lists those that took it.
func Send(ctx context.Context, env local.Env, n Notice) (routes []string, err error) {
	s := recipient(env)
	hostname, _ := os.Hostname()
	subject := fmt.Sprintf("[TAPPaaS %s] %s on %s: %s", cmp.Or(s.Name, "site"), n.Headline, hostname, n.About)
	subject = strings.TrimSuffix(strings.Join(strings.Fields(subject), " "), ":")
	try := func(route string, problem error) {
		if problem == nil {
			routes = append(routes, route)
		} else {
			err = errors.Join(err, fmt.Errorf("%s: %w", route, problem))
		}
	}
	if wantsMail(env.Settings.Notify, s) {
		try("mail to "+s.Email, sendMail(ctx, env.Settings.Notify, s, subject, n.Body))
	}
	if env.Settings.Notify.Webhook != "" {
		try("webhook", post(ctx, env.Settings.Notify, subject, n))
	}
	if err == nil && len(routes) == 0 {
		err = ErrNoRoute
	}
	return routes, err
}

// address is what a notice needs of site.json. A copy is kept, so that a broken site.json can itself be reported.
type address struct {
	Name  string   `json:"name"`
	Email string   `json:"email"`
	Nodes []string `json:"nodes"`
}

func addressFile(root site.Root) string { return root.State("notice-address.json") }

func recipient(env local.Env) (a address) {
	if s, _ := env.Config.Site(); s.Doc != nil {
		return address{s.Name, s.Email, s.Nodes}
	}
	_, _ = files.ReadJSON(addressFile(env.Config), &a) // without it there is no address, which Send reports
	return a
}

// RememberAddress keeps the site's mail address for the day that site.json cannot be read.
func RememberAddress(root site.Root, s site.Site) error {
	return files.WriteJSON(addressFile(root), address{s.Name, s.Email, s.Nodes}, files.Public)
}
