// Package update runs the update against servers on loopback: git over HTTPS and SSH, mail, and webhooks.
// Those in Go run anywhere. OpenSSH and Exim take root, and are skipped where they are not installed.
package update

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"io"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	sshd "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"mothership/tests/harness"
)

func upstream(t *testing.T) *harness.Site {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Write("up/file", "one")
	s.Publish("up")
	return s
}

func expectPull(s *harness.Site) {
	s.Write("up/file", "two")
	s.Publish("up")
	harness.Contains(s.T, s.Run("site-manager", "update", "--dry-run").Stdout, "incoming commits: 1")
	s.Run("update-tappaas", "refresh")
	harness.Contains(s.T, s.Read("r/file"), "two")
}

func signer(t *testing.T, key crypto.Signer) ssh.Signer {
	s, err := ssh.NewSignerFromSigner(key)
	harness.Must(t, err)
	return s
}

func TestPullOverSSH(t *testing.T) {
	s := upstream(t)
	_, hostKey, _ := ed25519.GenerateKey(nil)
	_, userKey, _ := ed25519.GenerateKey(nil)
	preferredKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	server := &sshd.Server{
		HostSigners: []sshd.Signer{signer(t, preferredKey), signer(t, hostKey)},
		PublicKeyHandler: func(_ sshd.Context, key sshd.PublicKey) bool {
			return sshd.KeysEqual(key, signer(t, userKey).PublicKey())
		},
		Handler: func(session sshd.Session) {
			cmd := exec.Command("git", "upload-pack", session.Command()[1])
			input, _ := cmd.StdinPipe()
			go func() { _, _ = io.Copy(input, session); _ = input.Close() }()
			cmd.Stdout = session
			_ = cmd.Run()
			_ = session.Exit(cmd.ProcessState.ExitCode())
		},
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	block, err := ssh.MarshalPrivateKey(userKey, "")
	harness.Must(t, err)
	s.Write("home/.ssh/id_ed25519", string(pem.EncodeToMemory(block)))
	know := func(key crypto.Signer) {
		s.Write("home/.ssh/known_hosts", knownhosts.Line([]string{listener.Addr().String()}, signer(t, key).PublicKey())+"\n")
	}
	add := []string{"repository", "add", "ssh://git@" + listener.Addr().String() + s.Path("up"), "--name", "r"}
	harness.Contains(t, s.Expect(1, "site-manager", add...).Stderr, "is not known")
	know(hostKey) // only the kind of key that the server would not offer first
	s.Run("site-manager", add...)
	expectPull(s)
	know(userKey)
	harness.Contains(t, s.Expect(1, "update-tappaas", "refresh").Stderr, "host key has changed")

	// A unit may have no HOME. Key and known hosts then come from the account's, or as here from an agent and a variable.
	know(hostKey)
	s.Env = slices.DeleteFunc(s.Env, func(entry string) bool { return strings.HasPrefix(entry, "HOME=") })
	s.Env = append(s.Env, "SSH_KNOWN_HOSTS="+s.Path("home/.ssh/known_hosts"), "SSH_AUTH_SOCK="+serveAgent(s, userKey))
	s.Run("site-manager", "repository", "modify", "r")
	// The agent belongs to this login, so the night cannot pull.
	harness.Contains(t, s.Expect(1, "tappaas-cicd", "doctor").Stdout, "✗ git: r", "the night has no agent")
}

func serveAgent(s *harness.Site, key crypto.Signer) (socket string) {
	keys := agent.NewKeyring()
	harness.Must(s.T, keys.Add(agent.AddedKey{PrivateKey: key}))
	listener, err := net.Listen("unix", s.Path("agent"))
	harness.Must(s.T, err)
	s.T.Cleanup(func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keys, connection) }()
		}
	}()
	return s.Path("agent")
}
