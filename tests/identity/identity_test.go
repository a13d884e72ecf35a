// Package identity runs people and single sign-on against the double of Authentik.
package identity

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	sim "mothership/tests/authentiksim"
	"mothership/tests/harness"
)

type fixture struct {
	*harness.Site
	ak *sim.Authentik
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	ak := sim.Start(t)
	f := fixture{harness.NewSite(t, ak.Settings("authentik")), ak}
	f.Write("home/.authentik-credentials.txt", sim.Login)
	f.manager(0, "bootstrap --org office --user owner --email owner@example.org")
	return f
}

func (f fixture) manager(status int, arguments string, parts ...string) string {
	f.T.Helper()
	said := strings.Join(strings.Fields(f.Expect(status, "identity-manager", strings.Fields(arguments)...).String()), " ")
	harness.Contains(f.T, said, parts...)
	return said
}

func (f fixture) has(user, groups string) {
	f.T.Helper()
	if got := f.ak.GroupsOf(user); fmt.Sprint(got) != groups && (got != nil || groups != "absent") || got == nil && groups != "absent" {
		f.T.Fatalf("%s has %#v, want %s", user, got, groups)
	}
}

func (f fixture) writes() []string {
	return slices.DeleteFunc(f.ak.Requests(), func(request string) bool { return strings.HasPrefix(request, "GET") })
}

func (f fixture) rows(collection string) (text string) {
	f.ak.Edit(func() { text = fmt.Sprint(f.ak.Rows[collection]) })
	return text
}

func TestTheFourStates(t *testing.T) {
	f := newFixture(t)
	f.has("owner", "[admin root user users]")
	f.manager(0, "reconcile", "no changes")
	f.manager(0, "user add desk --email desk@example.org --groups users --state planned")
	f.has("desk", "absent")
	f.manager(0, "user modify desk --state Active")
	f.has("desk", "[user users]")

	// What was done by hand in Authentik stays, short of our own groups.
	f.ak.Edit(func() {
		desk := f.ak.Find(sim.Users, "username", "desk")
		desk["name"], desk["groups"] = "Own choice", append(desk["groups"].([]any), f.ak.Add(sim.Groups, sim.Object{"name": "choir"})["pk"], f.ak.Find(sim.Groups, "name", "admin")["pk"])
	})
	f.manager(2, "reconcile", "update desk leaves admin", `desk is "Own choice"`)
	f.manager(0, "user modify desk --state suspended")
	f.has("desk", "[choir users]")
	harness.Contains(t, f.rows(sim.Users), "is_active:false", "Own choice")
	f.manager(0, "user list", "desk desk desk@example.org suspended users")

	f.manager(0, "user delete desk")
	f.has("desk", "[choir users]")
	f.manager(0, "user add desk --email desk@example.org --state terminated", "delete desk its state is terminated")
	f.has("desk", "absent")
	f.manager(0, "reconcile", "no changes")
	f.Run("identity-controller", "component", "test", "--deep")
	if strings.Contains(f.rows(sim.Users)+f.rows(sim.Groups), "zztest") {
		t.Error("the live check left something")
	}
}

func TestEditsAreValidatedFirstAndKeptIfThePushFails(t *testing.T) {
	f := newFixture(t)
	f.manager(1, "user add desk --email nonsense --groups usres", "not one plain mail address", `did you mean "users"`, "nothing was changed")
	f.manager(1, "role add ../../site", "must be a name")
	f.manager(1, "group add admin --ownerOrg office", "a role has this name too")
	f.manager(1, "org modify office --parentOrg office", "leads back")
	f.manager(1, "role delete user", "--force")
	f.manager(1, "org delete office --force", "has it as ownerOrg")
	f.manager(0, "role delete user --force")
	f.has("owner", "[admin root users]")

	f.Write("config/identities/users/owner.json", "\ufeff"+strings.Replace(f.Read("config/identities/users/owner.json"), "{", `{"_note": "kept",`, 1))
	f.ak.Close()
	f.manager(1, "--config-dir config/identities user modify owner --displayName Boss", "does not answer", "the change is saved")
	harness.Contains(t, f.Read("config/identities/users/owner.json"), `"_note": "kept"`, "Boss")
}

func TestNobodyIsLockedOutOrDeletedByAccident(t *testing.T) {
	f := newFixture(t)
	for _, edit := range []string{"modify owner --state suspended", "modify owner --state terminated", "modify owner --remove-roles admin,root"} {
		f.manager(1, "user "+edit, "the last administrator")
	}
	f.ak.Edit(func() {
		f.ak.Rows[sim.Users][0]["type"] = "service_account"
		f.ak.Add(sim.Users, sim.Object{"username": "guest", "name": "Somebody's"})
	})
	f.writes()
	owner := f.Read("config/identities/users/owner.json")
	f.Write("config/identities/users/owner.json", `{"name": "owner", "displayName": "owner", "primaryEmail": "owner@example.org", "memberOf": ["users"], "roles": ["admin"], "state": "terminated"}`)
	f.manager(1, "reconcile --apply", "the last administrator")
	f.Write("config/identities/users/owner.json", `{"name": "owner", "displayName": "owner", "primaryEmail": "owner@example.org", "state": "terminated"}`)
	f.manager(1, "reconcile --apply", "manual owner the last administrator")
	f.Write("config/identities/users/owner.json", "{")
	f.manager(1, "reconcile --apply", "not valid JSON")
	f.Write("config/identities/users/owner.json", owner)
	f.manager(1, "user add guest --email guest@example.org --state terminated", "is not ours")
	f.manager(0, "user delete guest")
	f.manager(0, "user add akadmin --email root@example.org --state suspended --no-reconcile")
	f.manager(1, "reconcile --apply --adopt", "the token that Mothership signs in with")
	harness.Must(t, os.RemoveAll(f.Path("config/identities/users")))
	f.manager(1, "reconcile --apply", `no user "owner"`)
	harness.Must(t, os.RemoveAll(f.Path("config/identities")))
	f.manager(0, "reconcile --apply", "declares no user")
	if writes := f.writes(); len(writes) > 0 {
		t.Error(writes)
	}
}

func TestNothingIsWrittenFromAPartialList(t *testing.T) {
	f := newFixture(t)
	f.ak.Edit(func() { f.ak.MaxPage = 20 })
	for i := range 43 {
		f.Write(fmt.Sprintf("config/identities/users/u%d.json", i), fmt.Sprintf(`{"name": "u%d", "displayName": "U", "primaryEmail": "u@example.org"}`, i))
	}
	f.manager(0, "reconcile --apply", "43 done")
	f.writes()
	onPageTwo := func(meddle func(reply sim.Object) int) {
		f.ak.Edit(func() {
			f.ak.Meddle = func(collection string, page int, reply sim.Object) int {
				if collection != sim.Users || page != 2 {
					return 0
				}
				return meddle(reply)
			}
		})
	}
	for want, meddle := range map[string]func(sim.Object) int{
		"500":               func(sim.Object) int { return http.StatusInternalServerError },
		"says that it is 1": func(reply sim.Object) int { reply["pagination"].(sim.Object)["current"] = 1; return 0 },
		"in a circle":       func(reply sim.Object) int { reply["pagination"].(sim.Object)["next"] = 1; return 0 },
	} {
		onPageTwo(meddle)
		f.manager(1, "reconcile --apply", want)
	}
	if writes := f.writes(); len(writes) > 0 {
		t.Error(writes)
	}
	// An empty page in the middle is not the end.
	onPageTwo(func(reply sim.Object) int { reply["results"] = []any{}; return 0 })
	f.manager(2, "reconcile", "20 to do")
}

func TestSingleSignOn(t *testing.T) {
	f := newFixture(t)
	f.ak.Edit(func() {
		f.ak.MaxPage = 20
		for i := range 45 {
			f.ak.Add(sim.Applications, sim.Object{"name": "Theirs", "slug": fmt.Sprint("app", i)})
		}
	})
	add := func(status int, name, fields string) string {
		f.Write(name+".json", fmt.Sprintf(`{"proxyDomain": "%s.example.org", %s}`, name, fields))
		return f.Expect(status, "module-manager", "add", name).String()
	}
	const oidc = `"dependsOn": ["identity:identity"], "identity": {"providesAdminRole": true, "oidcRedirectPaths": ["/callback"], "secretsEnv": "/etc/secrets/wiki.env"}`
	said := add(0, "wiki", oidc) + add(0, "scanner", `"dependsOn": ["identity:accessControl"], "identity": {"groups": ["admin"]}`)
	harness.Contains(t, said, "has no guest to take its OIDC client")
	harness.Contains(t, add(1, "app44", oidc), "is not ours", `set its publisher in Authentik to "Mothership for app44"`)
	harness.Contains(t, f.rows(sim.OIDC)+f.rows(sim.Proxies)+f.rows(sim.Groups), "url:https://wiki.example.org/callback", "mode:forward_single", "wiki-admins")
	if info, err := os.Stat(f.Path("config/.state/secrets/.oidc/wiki.secret")); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(f.rows(sim.Outposts), "providers:[]") {
		t.Error(info, err, f.rows(sim.Outposts))
	}
	f.writes()
	if said += f.Run("update-tappaas", "sweep").String(); len(f.writes()) > 0 {
		t.Error("an update with nothing to do wrote something")
	}

	f.Write("scanner.json", `{"proxyDomain": "scan.example.org", "dependsOn": ["identity:accessControl"], "identity": {"groups": ["root"]}}`)
	said += f.Run("module-manager", "update", "scanner").String()
	harness.Contains(t, said+f.rows(sim.Proxies), "root may sign in; admin may no longer sign in", "https://scan.example.org")
	f.Run("identity-controller", "service", "identity:identity", "delete", "wiki")
	if f.rows(sim.OIDC) != "[]" || f.Read("config/.state/secrets/.oidc/wiki.env") != "" || strings.Count(f.rows(sim.Bindings), "target:") != 1 {
		t.Error("something of the wiki is left")
	}

	// From 2026.5 a provider needs its grant types.
	f.ak.Edit(func() { f.ak.GrantTypes = true })
	said += f.manager(0, "portal https://portal.example.org", `client_id = "addon-portal"`)
	f.manager(0, "portal https://portal.example.org", "no changes")
	harness.Contains(t, f.rows(sim.OIDC), "grant_types:[authorization_code refresh_token]", "https://portal.example.org/portal/callback")
	if said += f.Try("grep", "-r", "hush", "config/.state/logs", "config/.state/history").Stdout; strings.Contains(said, "hush") {
		t.Error(said)
	}
}
