package update

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
)

func TestPullFromOpenSSH(t *testing.T) {
	sshd := findServer(t, "/usr/sbin/sshd", "openssh-server")
	s := upstream(t)
	s.Run("sh", "-ec", `mkdir home/.ssh; for kind in ecdsa ed25519 rsa; do ssh-keygen -q -N '' -t $kind -f host_$kind; done
		ssh-keygen -q -N '' -t rsa -f home/.ssh/id_rsa; : >authorized`)
	s.Write("sshd_config", fmt.Sprintf("ListenAddress %s\nHostKey %s/host_ecdsa\nHostKey %[2]s/host_ed25519\nHostKey %[2]s/host_rsa\n"+
		"AuthorizedKeysFile %[2]s/authorized\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPidFile none\n", sshd.address, s.Dir))
	sshd.start(s, "-D", "-e", "-f", s.Path("sshd_config"))
	_, port, _ := net.SplitHostPort(sshd.address)
	know := func(kind string) { // with the name hashed, as Debian's ssh writes it
		s.Run("sh", "-c", "ssh-keyscan -H -t "+kind+" -p "+port+" 127.0.0.1 >home/.ssh/known_hosts")
	}
	add := func(status int, path string) string {
		return s.Expect(status, "site-manager", "repository", "add", "ssh://root@"+sshd.address+s.Path(path), "--name", "r").Stderr
	}

	harness.Contains(t, add(1, "up"), "is not known")
	know("ed25519")
	harness.Contains(t, add(1, "up"), "accepts none of this user's SSH keys")
	s.Write("authorized", s.Read("home/.ssh/id_rsa.pub"))
	harness.Contains(t, add(1, "nowhere"), "not found")
	add(0, "up")
	expectPull(s)
	know("rsa")
	harness.Contains(t, s.Try("tappaas-cicd", "doctor").Stdout, "✓ git: r\n")

	// The user's config counts as ssh reads it: a Port without a Hostname, a Match block, a key and an alias.
	s.Run("mv", "home/.ssh/id_rsa", "home/.ssh/forge")
	config := "Match host other.internal\n  User nobody\nHost forge\n  Hostname 127.0.0.1\n" +
		"Host *\n  Port " + port + "\n  User root\n  IdentityFile ~/.ssh/forge\n"
	s.Write("home/.ssh/config", config)
	for _, host := range []string{"127.0.0.1", "forge"} {
		s.Run("site-manager", "repository", "modify", "r", "--url", host+":"+s.Path("up"))
	}
	s.Write("home/.ssh/config", config+"  ProxyJump gate.internal\n")
	harness.Contains(t, s.Expect(1, "update-tappaas", "refresh").Stderr, "sets ProxyJump for forge")
	s.Write("home/.ssh/config", config)

	s.Write("home/.ssh/known_hosts", strings.Fields(s.Read("home/.ssh/known_hosts"))[0]+" "+s.Read("home/.ssh/id_rsa.pub"))
	harness.Contains(t, s.Expect(1, "update-tappaas", "refresh").Stderr, "host key has changed")
}

// The wait ends at a signal as it does at the time limit, which is too long for a test.
func TestAnSSHServerThatNeverSpeaksIsGivenUp(t *testing.T) {
	s := upstream(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer silent.Close()
	s.Run("site-manager", "repository", "add", s.Path("up"), "--name", "r")
	s.Write("config/site.json", strings.Replace(s.Read("config/site.json"), s.Path("up"), "ssh://git@"+silent.Addr().String()+"/up", 1))
	s.Write("home/.ssh/known_hosts", "")
	run := s.Start("update-tappaas", "run")
	connection, err := silent.Accept()
	harness.Must(t, err)
	defer connection.Close()
	harness.Must(t, run.Process.Signal(os.Interrupt))
	if !harness.Within(30*time.Second, func() bool { return strings.Contains(s.Read("mail"), "interrupted at stage prepare") }) {
		t.Error("the run still waits")
	}
}
