package update

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"mothership/internal/files"
	"mothership/tests/harness"
)

// A server is a real daemon on loopback. It has a /run of its own, and so leaves nothing on this machine.
type server struct {
	program, address string
}

// findServer skips the test unless the daemon can run here, and picks a port for it.
func findServer(t *testing.T, program, debianPackage string) *server {
	if !files.Exists(program) {
		t.Skipf("skipped: there is no %s; Debian has it in %s", program, debianPackage)
	}
	if exec.Command("unshare", "--mount", "true").Run() != nil {
		t.Skipf("skipped: only root can give %s a /run of its own", program)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer listener.Close()
	return &server{program: program, address: listener.Addr().String()}
}

// start runs the daemon until the test ends.
func (d *server) start(s *harness.Site, args ...string) {
	harness.Must(s.T, os.Chmod(s.Dir, 0o755)) // parts of it run as other users
	script := `mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd; exec "$0" "$@"`
	cmd := s.Start("unshare", append([]string{"--mount", "sh", "-ec", script, d.program}, args...)...)
	s.T.Cleanup(func() { // it takes its children along only if it is asked to stop
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	harness.Eventually(s.T, d.program+" listens", func() bool {
		if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", cmd.Process.Pid)); strings.Contains(string(stat), ") Z ") {
			s.T.Fatalf("%s has ended", d.program)
		}
		connection, err := net.Dial("tcp", d.address)
		return err == nil && connection.Close() == nil
	})
}
