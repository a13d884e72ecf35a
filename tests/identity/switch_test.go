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

// An app keeps its copy of the secret while it is archived, and gets that back with its snapshot.
func TestAnAppThatComesBackKeepsItsClient(t *testing.T) {
	f := newFixture(t)
	const stored = "config/.state/secrets/.oidc/wiki.env"
	f.Write("wiki.json", `{"proxyDomain": "wiki.example.org", "dependsOn": ["identity:identity"]}`)
	f.Run("module-manager", "add", "wiki")
	first, secret := f.Read(stored), strings.TrimSpace(f.Read("config/.state/secrets/.oidc/wiki.secret"))
	unchanged := func() {
		t.Helper()
		if harness.Contains(t, f.rows(sim.OIDC), "client_secret:"+secret+" "); f.Read(stored) != first {
			t.Fatal(f.Read(stored))
		}
	}
	f.Run("module-manager", "delete", "wiki")
	harness.Contains(t, f.rows(sim.OIDC)+f.rows(sim.Applications), "[][]")
	f.Run("module-manager", "add", "wiki")
	unchanged()

	f.Write("wiki.json", `{"proxyDomain": "wiki.example.org", "dependsOn": ["identity:accessControl"]}`)
	f.Write("update.sh", "#!/bin/sh\nexit 1\n")
	f.Expect(2, "module-manager", "update", "wiki")
	unchanged()

	// Deleting the provider is the way to a new secret, and a removal leaves none.
	f.ak.Edit(func() { f.ak.Rows[sim.OIDC], f.ak.Rows[sim.Applications][0]["provider"] = nil, nil })
	f.Run("identity-controller", "service", "identity:identity", "update", "wiki")
	if f.Read(stored) == first {
		t.Error("the secret is the same")
	}
	f.Run("module-manager", "delete", "wiki", "--remove", "--yes")
	if left := f.Run("ls", "-A", "config/.state/secrets/.oidc").Stdout; left != "" {
		t.Error(left)
	}
}
