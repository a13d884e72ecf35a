package identity

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	sim "mothership/tests/authentiksim"
	"mothership/tests/harness"
)

func TestAMisshapenListOfGroupsLetsNobodyElseIn(t *testing.T) {
	f := newFixture(t)
	install := func(status int, identity string) string {
		t.Helper()
		f.Deploy("wiki", `"proxyDomain": "wiki.example.org", "identity": `+identity, nil)
		return f.Expect(status, "identity-controller", "service", "identity:accessControl", "install", "wiki").String()
	}
	harness.Contains(t, install(1, `["admin"]`), "identity: must be an object")
	harness.Contains(t, install(1, `{"groups": ["admin", "userz"]}`), `the group "userz"`, "did you mean")
	if install(0, `{"groups": "admin"}`); strings.Count(f.rows(sim.Bindings), "target:") != 1 {
		t.Error(f.rows(sim.Bindings))
	}
}

func TestOurBindingsGoAndOthersStay(t *testing.T) {
	f := newFixture(t)
	f.ak.Edit(func() { f.ak.Add(sim.Groups, sim.Object{"name": "choir"}) })
	update := func(groups, want string, parts ...string) {
		t.Helper()
		f.Deploy("wiki", `"proxyDomain": "wiki.example.org", "identity": {"groups": `+groups+`}`, nil)
		harness.Contains(t, f.Run("identity-controller", "service", "identity:accessControl", "update", "wiki").String(), parts...)
		f.Run("identity-controller", "service", "identity:accessControl", "plan", "wiki")
		var bound []string
		for _, binding := range f.ak.Rows[sim.Bindings] {
			bound = append(bound, f.ak.Find(sim.Groups, "pk", binding["group"])["name"].(string))
		}
		if slices.Sort(bound); fmt.Sprint(bound) != want {
			t.Errorf("%v may sign in, want %s", bound, want)
		}
	}
	update(`["admin", "choir"]`, "[admin choir]")
	update(`["admin"]`, "[admin]", "choir may no longer sign in")
	f.ak.Edit(func() {
		for _, name := range []string{"choir", "users"} {
			f.ak.Add(sim.Bindings, sim.Object{"target": f.ak.Find(sim.Applications, "slug", "wiki")["pk"], "group": f.ak.Find(sim.Groups, "name", name)["pk"], "order": 0})
		}
	})
	update(`["admin", "choir"]`, "[admin choir users]")
	update(`["root"]`, "[choir root users]", "Group choir is not listed for wiki", "Group users is not listed")
}

func TestTheOutpostLearnsWhereAuthentikIs(t *testing.T) {
	f := newFixture(t)
	f.Deploy("wiki", `"proxyDomain": "wiki.example.org"`, nil)
	f.Run("identity-controller", "service", "identity:accessControl", "install", "wiki")
	harness.Contains(t, f.rows(sim.Outposts), "authentik_host:"+f.ak.URL+" log_level:info")

	f.ak.Edit(func() { f.ak.Rows[sim.Outposts][0]["config"] = sim.Object{"authentik_host": "https://sso.example.org"} })
	f.Run("identity-controller", "service", "identity:accessControl", "plan", "wiki")
}

func TestATokenThatIsAboutToEndIsAStep(t *testing.T) {
	f := newFixture(t)
	endsIn := func(hours time.Duration) {
		f.ak.Edit(func() {
			f.ak.Rows[sim.Tokens] = nil
			f.ak.Add(sim.Tokens, sim.Object{"identifier": "mothership", "expires": time.Now().Add(hours * time.Hour).Format(time.RFC3339)})
		})
	}
	endsIn(24)
	f.manager(2, "reconcile", "mothership", "switch Expiring off")
	harness.Contains(t, f.Expect(1, "mothership", "doctor").Stdout, "switch Expiring off")
	f.Deploy("wiki", `"proxyDomain": "wiki.example.org"`, nil)
	f.Run("identity-controller", "service", "identity:accessControl", "update", "wiki")
	f.Run("identity-controller", "component", "test")
	endsIn(360 * 24)
	f.manager(0, "reconcile")
	f.Write("home/.authentik-credentials.txt", "token=hush-old")
	f.manager(1, "reconcile", "copy its key again")
}
