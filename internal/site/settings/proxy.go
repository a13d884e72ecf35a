package settings

import (
	"net/netip"
	"net/url"
	"path/filepath"

	"mothership/internal/files/finding"
)

// Proxy configures the reverse proxy on this machine.
type Proxy struct {
	Image     string `toml:"image"`
	HTTPPort  Number `toml:"http_port"`
	HTTPSPort Number `toml:"https_port"`
	// ACMEURL is the directory of the certificate authority for public routes, and CAFile what vouches for that server.
	ACMEURL string `toml:"acme_url"`
	CAFile  string `toml:"ca_file"`
	// CertFile and KeyFile serve the private routes whose names the certificate covers.
	CertFile string `toml:"cert_file"`
	KeyFile  string `toml:"key_file"`
	// Networks, if set, are the site's own networks, as address ranges.
	Networks []string `toml:"networks"`
	// Address is this machine's, for the DNS records of the routes.
	Address string `toml:"address"`
	// Portal is the access of the portal's route, or "" if it has none.
	Portal string `toml:"portal"`
}

func defaultProxy() Proxy {
	return Proxy{Image: "docker.io/library/caddy:2.11.2", HTTPPort: 80, HTTPSPort: 443}
}

func (p Proxy) check(path string) (found finding.List) {
	for key, port := range map[string]Number{"proxy.http_port": p.HTTPPort, "proxy.https_port": p.HTTPSPort} {
		if port < 1 || port > 65535 {
			found.Errorf(path, key, "%d is not a port from 1 to 65535", port)
		}
	}
	if p.HTTPPort == p.HTTPSPort {
		found.Errorf(path, "proxy.http_port", "must differ from https_port")
	}
	if u, err := url.Parse(p.ACMEURL); p.ACMEURL != "" && (err != nil || u.Scheme != "https" || u.Host == "") {
		found.Errorf(path, "proxy.acme_url", "must be a URL that starts with https://")
	}
	for key, file := range map[string]string{"proxy.ca_file": p.CAFile, "proxy.cert_file": p.CertFile, "proxy.key_file": p.KeyFile} {
		if file != "" && !filepath.IsAbs(file) {
			found.Errorf(path, key, "must be the absolute path of a file")
		}
	}
	if (p.CertFile == "") != (p.KeyFile == "") {
		found.Errorf(path, "proxy.cert_file", "give both cert_file and key_file, or neither")
	}
	for _, network := range p.Networks {
		if _, err := netip.ParsePrefix(network); err != nil {
			found.Errorf(path, "proxy.networks", "%q is not a network such as 192.168.1.0/24", network)
		}
	}
	if _, err := netip.ParseAddr(p.Address); p.Address != "" && err != nil {
		found.Errorf(path, "proxy.address", "%q is not an IP address", p.Address)
	}
	if p.Portal != "" && p.Portal != "private" && p.Portal != "public" {
		found.Errorf(path, "proxy.portal", `%q is neither "private" nor "public"`, p.Portal)
	}
	return found
}
