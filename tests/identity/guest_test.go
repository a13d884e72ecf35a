package identity

import (
	"fmt"
	"os"
	"strings"
	"testing"

	sim "mothership/tests/authentiksim"
	"mothership/tests/harness"
)

// Scripts stand in for ssh and for the guest's programs, so the guest is a folder of the site.
func TestAGuestGetsItsClient(t *testing.T) {
	f := newFixture(t)
	for name, script := range map[string]string{
		"ssh": `echo "$*" >>"$WORK/argv"; [ "$7" = tappaas@wiki.srv.internal ] || exit 1; exec sh -c "$8"`, "sudo": `shift; exec "$@"`,
		"curl": `[ ! -e "$WORK/walled" ]`, "systemctl": `echo "$*" >>"$TRACE"; [ ! -e "$WORK/broken" ]`, "sync": "",
	} {
		f.Write("bin/"+name, "#!/bin/sh\n"+script+"\n")
	}
	f.Env = append(f.Env, "PATH="+f.Path("bin")+":"+harness.Bin()+":"+os.Getenv("PATH"))
	update := func(status int, file string) string {
		t.Helper()
		f.Deploy("wiki", fmt.Sprintf(`"zone0": "srv", "proxyDomain": "wiki.example.org", "dependsOn": ["cluster:vm", "identity:identity"],
			"identity": {"secretsEnv": %q, "configureService": "wiki-oidc.service"}`, file), nil)
		return f.Expect(status, "identity-controller", "service", "identity:identity", "update", "wiki").String()
	}
	file, before := f.Path("guest/wiki.env"), "MASTER_KEY=kept\nOIDC_CLIENT_SECRET=old\nOIDC_BUTTON=kept"
	f.Write("guest/wiki.env", before)
	harness.Contains(t, update(1, "wiki.env"), `identity.secretsEnv: "wiki.env" is not a path`)

	f.Write("walled", "")
	if harness.Contains(t, update(1, file), "on wiki.srv.internal: it cannot reach https://"); f.Read("guest/wiki.env") != before {
		t.Error(f.Read("guest/wiki.env"))
	}
	harness.Must(t, os.Remove(f.Path("walled")))
	said := update(0, file) + update(0, file)
	info, err := os.Stat(file)
	harness.Must(t, err)
	if got := f.Read("guest/wiki.env"); got != "MASTER_KEY=kept\nOIDC_BUTTON=kept\n"+f.Read("config/.state/secrets/.oidc/wiki.env") || info.Mode().Perm() != 0o600 {
		t.Error(got, info.Mode())
	}
	if f.Read("trace") != "restart -- wiki-oidc.service\n" || strings.Contains(said+f.Read("argv"), "hush") {
		t.Error(f.Read("trace"), said, f.Read("argv"))
	}

	f.Write("broken", "")
	harness.Contains(t, update(0, f.Path("guest/new/wiki.env")), "wiki-oidc.service on wiki.srv.internal did not restart")
	harness.Contains(t, f.Read("guest/new/wiki.env"), "OIDC_CLIENT_SECRET=hush")
}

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
