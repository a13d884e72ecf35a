package driver

import (
	"net/netip"
	"slices"
	"testing"

	"mothership/internal/proxy"
	"mothership/internal/site/settings"
)

func TestAnAppIsNotOneOfTheSitesClients(t *testing.T) {
	for _, c := range []struct {
		networks []string
		client   string
		inside   bool
	}{
		{nil, "192.168.1.9", true},
		{nil, "10.89.0.2", false},
		{nil, "fe80::2", false},
		{[]string{"10.0.0.0/8"}, "10.1.0.2", true},
		{[]string{"10.0.0.0/8"}, "10.89.0.2", false},
		{[]string{"10.89.3.0/24"}, "10.89.3.2", true},
	} {
		allowed, except := (&siteFacts{Proxy: settings.Proxy{Networks: c.networks}}).clients(proxy.Route{})
		hasClient := func(network string) bool {
			return netip.MustParsePrefix(network).Contains(netip.MustParseAddr(c.client))
		}
		if inside := slices.ContainsFunc(allowed, hasClient) && !slices.ContainsFunc(except, hasClient); inside != c.inside {
			t.Errorf("%+v", c)
		}
	}
}
