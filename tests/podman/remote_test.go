package podman

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"mothership/tests/harness"
)

// behindSSH makes the site reach its Podman through an sshd of its own, which serve starts again. The site has no key for it yet.
func (f *fixture) behindSSH() (server *exec.Cmd, serve func() *exec.Cmd) {
	sshd := freePort(f.T)
	f.Run("sh", "-ec", `mkdir -p /run/sshd; for name in host user; do ssh-keygen -q -N '' -t ed25519 -f $name; done`)
	f.Write("sshd_config", fmt.Sprintf("ListenAddress %s\nHostKey %s/host\nAuthorizedKeysFile %[2]s/user.pub\nStrictModes no\nPidFile none\n", sshd, f.Dir))
	// In a PID namespace of its own, its sessions end with it.
	serve = func() *exec.Cmd {
		return f.Start("unshare", "--pid", "--kill-child", "/usr/sbin/sshd", "-D", "-e", "-f", f.Path("sshd_config"))
	}
	server = serve()
	local := f.Env
	f.T.Cleanup(func() { f.Env = local })
	f.Env = append(f.Env, "CONTAINER_HOST=ssh://root@"+sshd+f.socket)
	harness.Eventually(f.T, "sshd listens", func() bool {
		return exec.Command("ssh-keyscan", "-p", sshd[len("127.0.0.1:"):], "127.0.0.1").Run() == nil
	})
	return server, serve
}

func TestAPodmanBehindOpenSSH(t *testing.T) {
	needsReal(t)
	f, address := newFixture(t, ""), freePort(t)
	server, serve := f.behindSSH()
	f.topology(volume, database(""), app("web", publish(address)+"health: {http: {port: 8080}}", "db"), app("job", "health: {tcp: 8080}"))
	f.manager(1, "plan t.yaml", "no answer from Podman at ssh://", "IdentityFile")

	f.Env = append(f.Env, "CONTAINER_SSHKEY="+f.Path("user"))
	f.apply("@-job counts as ready once it runs")
	f.awaitPage(address, "1")
	f.manager(0, "logs @-web", "started")

	f.watch()
	harness.Must(t, server.Process.Signal(os.Kill))
	_ = server.Wait()
	f.call("DELETE /containers/@-web?force=true")
	serve()
	f.awaitPage(address, "1")
}
