package identity

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"testing"

	sim "mothership/tests/authentiksim"
	"mothership/tests/harness"
)

// A guest is a folder of the site. Scripts stand in for its sudo, curl and systemctl, and note the arguments of its other programs.
type guest struct {
	fixture
	file string
}

func newGuest(t *testing.T) guest {
	f := newFixture(t)
	scripts := map[string]string{
		"ssh": `echo "$*" >>"$WORK/argv"; [ "$7" = tappaas@wiki.srv.internal ] || exit 1; [ ! -e "$WORK/off" ] || exit 255; exec sh -c "$8"`, "sudo": `shift; exec "$@"`,
		"curl": `[ ! -e "$WORK/walled" ]`, "systemctl": `echo "$*" >>"$TRACE"; [ ! -e "$WORK/broken" ]`, "sync": "",
	}
	for _, name := range strings.Fields("grep sed tr cut sort sha256sum") {
		path, err := exec.LookPath(name)
		harness.Must(t, err)
		scripts[name] = `echo "$*" >>"$WORK/argv"; exec ` + path + ` "$@"`
	}
	for name, script := range scripts {
		f.Write("bin/"+name, "#!/bin/sh\n"+script+"\n")
	}
	f.Env = append(f.Env, "PATH="+f.Path("bin")+":"+harness.Bin()+":"+os.Getenv("PATH"))
	g := guest{f, f.Path("guest/wiki.env")}
	g.declare("wiki", g.file, "wiki-oidc.service")
	return g
}

func (g guest) declare(vmname, file, unit string) {
	g.Deploy("wiki", fmt.Sprintf(`"zone0": "srv", "vmname": %q, "proxyDomain": "wiki.example.org", "dependsOn": ["cluster:vm", "identity:identity"],
		"identity": {"secretsEnv": %q, "configureService": %q}`, vmname, file, unit), nil)
}

// serve runs a verb of the service, and requires that no secret is in what it says or in any arguments.
func (g guest) serve(status int, verb string, parts ...string) string {
	g.T.Helper()
	said := g.Expect(status, "identity-controller", "service", "identity:identity", verb, "wiki").String()
	if harness.Contains(g.T, said, parts...); strings.Contains(said+g.Read("argv"), "hush") {
		g.T.Error(said, g.Read("argv"))
	}
	return said
}

func (g guest) client() string { return g.Read("config/.state/secrets/.oidc/wiki.env") }

func (g guest) holds(want string) {
	g.T.Helper()
	if got, _, _ := strings.Cut(g.Read("guest/wiki.env"), "MOTHERSHIP_OIDC_SUM="); got != want {
		g.T.Errorf("the guest has\n%s\nwant\n%s", got, want)
	}
}

func TestAGuestGetsItsClient(t *testing.T) {
	g := newGuest(t)
	g.Write("guest/wiki.env", "MASTER_KEY=kept\nOIDC_CLIENT_SECRET=\"\"\nOIDC_BUTTON=kept")
	g.serve(0, "install")
	g.serve(0, "update")
	g.holds("MASTER_KEY=kept\nOIDC_BUTTON=kept\n" + g.client())
	if info, err := os.Stat(g.file); err != nil || info.Mode().Perm() != 0o600 || g.Read("trace") != "restart -- wiki-oidc.service\n" {
		t.Error(info, err, g.Read("trace"))
	}

	g.ak.Edit(func() { g.ak.Rows[sim.OIDC][0]["client_secret"] = "hush-renewed" })
	g.Write("broken", "")
	g.serve(0, "update", "wiki-oidc.service on wiki.srv.internal did not restart")
	harness.Contains(t, g.client(), "hush-renewed")
	g.holds("MASTER_KEY=kept\nOIDC_BUTTON=kept\n" + g.client())
}

func TestAClientThatWorksIsNotOverwritten(t *testing.T) {
	g := newGuest(t)
	const theirs = "export OIDC_CLIENT_ID=theirs\nexport OIDC_CLIENT_SECRET=hush-theirs\n"
	g.Write("guest/wiki.env", theirs)
	g.serve(0, "update", "DEFERRED: wiki: ", "a client that Mothership did not write")
	g.holds(theirs)

	// An application that was handed over has the same client, under the name that people reach.
	lines := strings.Split(g.client(), "\n")
	same := lines[1] + "\r\n" + lines[0] + "\nOIDC_DISCOVERY_URI=https://sso.example.org/\n"
	g.Write("guest/wiki.env", same)
	if said := g.serve(0, "update"); strings.Contains(said, "DEFERRED") {
		t.Error(said)
	}
	g.holds(same)

	g.Write("guest/kept-by-sops", "KEY=kept\n")
	g.Run("ln", "-sf", "kept-by-sops", g.file)
	g.serve(0, "update", "it is a link")
	g.holds("KEY=kept\n")
}

func TestAGuestThatCannotTakeItsClientFailsNoUpdate(t *testing.T) {
	g := newGuest(t)
	g.Write("walled", "")
	g.serve(1, "install", "on wiki.srv.internal: it cannot reach https://")
	g.serve(0, "update", "DEFERRED: wiki: ", "it cannot reach https://")
	g.Write("off", "")
	g.serve(0, "update", "DEFERRED: wiki: write the OIDC client")
	g.holds("")

	// The real vaultwarden is such a module: it names no file, and from the DMZ it reaches no Authentik.
	harness.Must(t, os.Remove(g.Path("off")))
	g.Write("bin/sudo", "#!/bin/sh\necho a password is required >&2; exit 1\n")
	g.Deploy("wiki", `"zone0": "srv", "proxyDomain": "wiki.example.org", "dependsOn": ["cluster:vm", "templates:nixos", "identity:identity"]`, nil)
	g.serve(0, "install", "DEFERRED: wiki: ", "a password is required")
}

func TestNoTextOfAModuleReachesAShell(t *testing.T) {
	g := newGuest(t)
	for want, fields := range map[string][3]string{
		`"wiki.env" is not a path`:  {"wiki", "wiki.env", "none"},
		`identity.secretsEnv`:       {"wiki", g.file + "; true", "none"},
		`\n" is not a path`:         {"wiki", g.file + "\n", "none"},
		`identity.configureService`: {"wiki", g.file, "$(true)"},
		`is not the name of a host`: {"`true`", g.file, "none"},
	} {
		g.declare(fields[0], fields[1], fields[2])
		g.serve(1, "update", want)
	}
	if g.Read("argv") != "" {
		t.Error(g.Read("argv"))
	}
}

// The real ssh is led to a real sshd on loopback, by options that come before the product's own.
func TestAGuestBehindOpenSSH(t *testing.T) {
	sshd, err := exec.LookPath("/usr/sbin/sshd")
	ssh, noClient := exec.LookPath("ssh")
	if err != nil || noClient != nil || os.Getuid() == 0 && os.MkdirAll("/run/sshd", 0o755) != nil {
		t.Skip("OpenSSH is not installed")
	}
	g := newGuest(t)
	me, err := user.Current()
	harness.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	harness.Must(t, listener.Close())
	g.Run("sh", "-ec", `for name in host user; do ssh-keygen -q -N '' -t ed25519 -f $name; done`)
	g.Write("sshd_config", fmt.Sprintf("ListenAddress 127.0.0.1:%s\nHostKey %s/host\nAuthorizedKeysFile %[2]s/user.pub\nStrictModes no\nPidFile none\nLogLevel DEBUG3\n"+
		"SetEnv PATH=%[2]s/bin:/usr/bin:/bin WORK=%[2]s TRACE=%[2]s/trace\n", port, g.Dir))
	g.Write("bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F none -o HostName=127.0.0.1 -p %s -l %s -i %s/user -o UserKnownHostsFile=%[4]s/known \"$@\"\n", ssh, port, me.Username, g.Dir))
	g.Start(sshd, "-D", "-e", "-f", g.Path("sshd_config"))
	harness.Eventually(t, "sshd listens", func() bool { return strings.Contains(g.Read("sshd.log"), "Server listening") })

	g.serve(0, "install")
	g.serve(0, "update")
	if g.holds(g.client()); g.Read("trace") != "restart -- wiki-oidc.service\n" || strings.Contains(g.Read("sshd.log"), "hush") {
		t.Error(g.Read("trace"))
	}
	harness.Must(t, os.Remove(g.file))
	g.Write("known", fmt.Sprintf("[127.0.0.1]:%s %s", port, g.Read("user.pub")))
	g.serve(0, "update", "DEFERRED: wiki: ", "Host key verification failed")
	g.holds("")
}
