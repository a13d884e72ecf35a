package identity

import (
	"strings"
	"testing"

	sim "mothership/tests/authentiksim"
	"mothership/tests/harness"
)

func TestAReleaseChangesItsKindOfSignOn(t *testing.T) {
	f := newFixture(t)
	f.Write("wiki.json", `{"proxyDomain": "wiki.example.org", "dependsOn": ["identity:accessControl"]}`)
	f.Run("module-manager", "add", "wiki")
	for _, next := range []struct{ service, has, lacks string }{{"identity:identity", sim.OIDC, sim.Proxies}, {"identity:accessControl", sim.Proxies, sim.OIDC}} {
		f.Write("wiki.json", `{"proxyDomain": "wiki.example.org", "dependsOn": ["`+next.service+`"]}`)
		f.Run("module-manager", "update", "wiki")
		f.Run("identity-controller", "service", next.service, "plan", "wiki")
		harness.Contains(t, f.rows(next.has), "wiki (Mothership)")
		if stored := f.Read("config/.state/secrets/.oidc/wiki.env"); f.rows(next.lacks) != "[]" || strings.Contains(stored, "hush") != (next.has == sim.OIDC) {
			t.Error(next, f.rows(next.lacks), stored)
		}
	}
}
