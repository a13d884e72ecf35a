package proxy

import (
	"fmt"
	"net/url"

	"mothership/internal/identity"
	"mothership/internal/site/settings"
)

// SignInServer is the Authentik that stands in front of a route with a sign-in. With an error, such a route is closed.
func SignInServer(authentik settings.Device) (*url.URL, error) {
	server, err := url.Parse(authentik.URL)
	switch {
	case err != nil || server.Host == "":
		return nil, fmt.Errorf("it asks for a sign-in (%s), and is not served without one: name Authentik in %s", identity.ServiceProxy, settings.Path())
	case authentik.Fingerprint != "" && authentik.CAFile == "":
		return nil, fmt.Errorf("the proxy cannot check Authentik by a fingerprint: set authentik.ca_file in %s", settings.Path())
	}
	return server, nil
}
