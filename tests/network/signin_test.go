package network

import (
	"maps"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/opnsim"
)

func TestAProtectedAppIsNeverPublishedWithoutASignIn(t *testing.T) {
	s := converged(t)
	s.Deploy("wiki", `"zone0": "test", "proxyDomain": "wiki.example.org", "dependsOn": ["network:proxy", "identity:accessControl"]`, nil)
	published := func() string { return s.Firewall.Find("handler", "ForwardAuth", "1")["enabled"] }
	harness.Contains(t, s.service(1, "install", "proxy"), "Auth Provider")
	equal(t, "with the factory settings", published(), "0")

	working := opnsim.Fields{"AuthProvider": "authentik", "AuthToDomain": "sso.test.internal", "AuthToUri": "/outpost.goauthentik.io/auth/caddy"}
	for field, broken := range map[string]string{"AuthProvider": "", "AuthToDomain": "", "AuthToUri": "/"} {
		maps.Copy(s.Firewall.Caddy, working)
		s.service(0, "update", "proxy")
		equal(t, "with a provider", published(), "1")

		s.Firewall.Caddy[field] = broken
		s.service(1, "test", "proxy")
		s.service(1, "update", "proxy")
		equal(t, "without "+field, published(), "0")
	}
}
