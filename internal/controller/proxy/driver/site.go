package driver

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/proxy"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
	"mothership/internal/site/zones"
	"mothership/internal/workload/topology"
)

// siteFacts is all that Caddy's config takes from the settings and the zones.
type siteFacts struct {
	settings.Proxy
	env   local.Env
	zones zones.Zones
	// given is the certificate of the settings, or nil.
	given                    *tls.Certificate
	givenChain, givenKey     []byte
	acmeAuthority, signInCAs []byte
}

func readSite(env local.Env) (*siteFacts, error) {
	s := &siteFacts{Proxy: env.Settings.Proxy, env: env}
	var err error
	if s.zones, _, err = zones.Read(env.Config); err != nil {
		return nil, err
	}
	read := func(key, path string) []byte {
		if path == "" {
			return nil
		}
		text, problem := files.ReadText(path)
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %s: %w", settings.Path(), key, problem))
		}
		return text
	}
	s.givenChain, s.givenKey = read("proxy.cert_file", s.CertFile), read("proxy.key_file", s.KeyFile)
	s.acmeAuthority, s.signInCAs = read("proxy.ca_file", s.CAFile), read("authentik.ca_file", env.Settings.Authentik.CAFile)
	if err != nil || s.CertFile == "" {
		return s, err
	}
	pair, err := tls.X509KeyPair(s.givenChain, s.givenKey)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a certificate and its key: %w", s.CertFile, s.KeyFile, err)
	}
	s.given = &pair
	return s, nil
}

// The copies of the settings' CA files, in the folder that Caddy sees.
const (
	acmeAuthorityName = "acme-ca.pem"
	signInCAsName     = "authentik-ca.pem"
)

func (s *siteFacts) writeAuthorities() (err error) {
	for name, content := range map[string][]byte{acmeAuthorityName: s.acmeAuthority, signInCAsName: s.signInCAs} {
		if content != nil {
			err = errors.Join(err, files.Write(filepath.Join(proxy.Dir(s.env.Config), name), content, files.Private))
		}
	}
	return err
}

// check refuses a route that cannot be served as it asks.
func (s *siteFacts) check(node engine.Node, route proxy.Route) error {
	if host, err := topology.ParseHost(route.Host); err != nil || host != node.Name || route.Host != host || route.Owner != node.Owner {
		return errors.Join(err, errors.New("its spec does not match its name and its owner"))
	}
	if route.Public && !isPublicName(route.Host) && s.ACMEURL == "" {
		return fmt.Errorf("no public certificate can be had for %s: give it a name in a domain that you own, or make it private", route.Host)
	}
	for _, name := range route.Zones {
		if _, known := s.zones.Find(name); !known {
			return fmt.Errorf("%s: no zone %q%s", proxy.ZonesField, name, finding.Suggest(name, s.zones.Names()))
		}
	}
	if allowed, _ := s.clients(route); !route.Public && len(allowed) == 0 {
		return fmt.Errorf("%s: no live zone may reach it", proxy.ZonesField)
	}
	if route.SignIn {
		_, err := proxy.SignInServer(s.env.Settings.Authentik)
		return err
	}
	return nil
}

func isPublicName(host string) bool {
	reserved := []string{".internal", ".local", ".localhost", ".home.arpa", ".lan"}
	return strings.Contains(host, ".") && !slices.ContainsFunc(reserved, func(ending string) bool { return strings.HasSuffix(host, ending) })
}

var (
	loopback = []string{"127.0.0.0/8", "::1/128"}
	// Link-local addresses are left out: every container has one, and no host name leads to one.
	privateRanges = []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"}
)

// clients lists the address ranges that may use a private route, and the parts of those that may not.
func (s *siteFacts) clients(route proxy.Route) (allowed, except []string) {
	named, unnamed := s.zoneRanges(route.Zones)
	switch {
	case len(route.Zones) > 0:
		allowed = named
	case len(s.Networks) > 0:
		allowed = s.Networks
		if !slices.ContainsFunc(allowed, isInPodmanRange) { // a wide network such as 10.0.0.0/8 must not let the apps in
			except = []string{proxy.PodmanRange}
		}
	case len(named) > 0 && s.env.Settings.OPNsense.URL != "": // the zones are known to be the site's whole network
		allowed = named
	default: // an app must not reach another app's private route
		allowed, except = slices.Concat(privateRanges, named), append(unnamed, proxy.PodmanRange)
	}
	if len(allowed) == 0 {
		return nil, nil
	}
	return slices.Concat(allowed, loopback), except
}

func isInPodmanRange(text string) bool {
	podman := netip.MustParsePrefix(proxy.PodmanRange)
	network, err := netip.ParsePrefix(text)
	return err == nil && network.Bits() >= podman.Bits() && podman.Contains(network.Addr())
}

// zoneRanges returns the subnets of the named zones, or of those that the firewall's proxy lets in by default, and those of the others.
func (s *siteFacts) zoneRanges(names []string) (named, others []string) {
	for _, z := range s.zones {
		switch {
		case !z.Live() || z.Subnet() == (netip.Prefix{}) || z.IsType("WAN"):
		case slices.Contains(names, z.Name) || len(names) == 0 && z.UsesProxyByDefault():
			named = append(named, z.Subnet().String())
		default:
			others = append(others, z.Subnet().String())
		}
	}
	return named, others
}

// isGiven reports whether a route gets the certificate of the settings.
func (s *siteFacts) isGiven(route proxy.Route) bool {
	return !route.Public && s.given != nil && s.given.Leaf.VerifyHostname(route.Host) == nil
}

func target(route proxy.Route) string {
	if route.Address != "" {
		return route.Address
	}
	return fmt.Sprintf("%s:%d", route.Container, route.Port)
}
