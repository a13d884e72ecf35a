package settings

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
)

// Portal configures the web service.
type Portal struct {
	Listen           string   `toml:"listen"`
	URL              string   `toml:"url"`
	Issuer           string   `toml:"issuer"`
	ClientID         string   `toml:"client_id"`
	ClientSecretFile string   `toml:"client_secret_file"`
	CAFile           string   `toml:"ca_file"`
	Audience         string   `toml:"audience"`
	AdminRole        string   `toml:"admin_role"`
	AdminClients     []string `toml:"admin_clients"`
}

func defaultPortal() Portal { return Portal{Listen: "127.0.0.1:8600", AdminRole: "zaentrum-admin"} }

// Origin is where browsers reach the portal.
func (p Portal) Origin() string {
	return strings.ToLower(strings.TrimRight(cmp.Or(p.URL, "http://"+p.Listen), "/"))
}

// Check refuses what the portal cannot start with. Only the portal calls it, so a slip here stops no update.
func (p Portal) Check() error {
	fault := func(key, format string, args ...any) error {
		return fmt.Errorf("%s: portal.%s: %s", Path(), key, fmt.Sprintf(format, args...))
	}
	if _, _, err := net.SplitHostPort(p.Listen); err != nil {
		return fault("listen", "%q is not HOST:PORT", p.Listen)
	}
	if u, err := url.Parse(p.Origin()); p.URL != "" && (err != nil || u.Host == "" || u.Path != "" || u.Scheme != "http" && u.Scheme != "https") {
		return fault("url", "%q is not an origin such as https://portal.example.org", p.URL)
	}
	issuer, err := url.Parse(p.Issuer)
	switch {
	case p.AdminRole == "":
		return fault("admin_role", "must not be empty")
	case (p.Issuer == "") != (p.ClientID == ""):
		return fault("issuer", "give both issuer and client_id, or neither")
	case p.Issuer != "" && (err != nil || issuer.Scheme != "https" && !net.ParseIP(issuer.Hostname()).IsLoopback()):
		return fault("issuer", "%q must start with https://", p.Issuer)
	}
	return nil
}

// Callback is the redirect URI, to which the provider sends a browser back.
func (p Portal) Callback() string { return p.Origin() + "/portal/callback" }
