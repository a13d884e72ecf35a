package podmansim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"mothership/tests/harness"
)

// The streams of a container's output.
const (
	stdout = 1
	stderr = 2
)

// upgraded is the answer after which a connection carries the standard streams.
const upgraded = "HTTP/1.1 101 UPGRADED\r\nContent-Type: application/vnd.docker.multiplexed-stream\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n"

// frame is a piece of output as Podman sends it.
func frame(stream byte, text []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{stream, 0, 0, 0}, uint32(len(text))), text...)
}

type frameWriter struct {
	to     io.Writer
	stream byte
}

// Write never fails: a container does not notice that its client has gone.
func (w frameWriter) Write(text []byte) (int, error) {
	_, _ = w.to.Write(frame(w.stream, text))
	return len(text), nil
}

// attach takes the connection over, for the container's next run.
func (p *podman) attach(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	c := p.container(r.PathValue("name"))
	if c == nil {
		status, body := missing("container", r.PathValue("name"))
		reply(w, status, body)
		return
	}
	connection, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		reply(w, http.StatusInternalServerError, err)
		return
	}
	fmt.Fprint(connection, upgraded)
	c.detach()
	c.attached = connection
}

func (c *container) detach() {
	if c.attached != nil {
		_ = c.attached.Close()
		c.attached = nil
	}
}

const copierProgram = "/podman-controller"

func (c *container) isCopier() bool {
	return len(c.spec.Entrypoint) > 0 && c.spec.Entrypoint[0] == copierProgram && slices.Contains(c.image.files, copierProgram)
}

// runCopier runs the real program, in a folder that has a symbolic link for each mount. Nothing keeps a mount read-only.
func (p *podman) runCopier(c *container) error {
	if c.attached == nil {
		return errors.New("the simulated Podman runs the copier only while a client is attached")
	}
	root, err := os.MkdirTemp("", "copier")
	if err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(harness.Bin(), copierProgram), c.spec.Entrypoint[1:]...)
	cmd.Dir, cmd.Env = root, []string{"HOME=" + root, "TAPPAAS_CONFIG=" + root + "/none", "TAPPAAS_SETTINGS=" + root + "/none.toml"}
	cmd.Stdout, cmd.Stderr = frameWriter{c.attached, stdout}, frameWriter{c.attached, stderr}
	input, err := cmd.StdinPipe()
	for _, mount := range c.mounts {
		link := filepath.Join(root, mount.Destination)
		_, missing := os.Stat(mount.Source)
		err = errors.Join(err, missing, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(mount.Source, link))
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(root))
	}
	if p.fileLimit > 0 {
		err = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: p.fileLimit, Max: p.fileLimit}, nil)
	}
	go func(client net.Conn) {
		_, _ = io.Copy(input, client)
		_ = input.Close()
	}(c.attached)
	exited := make(chan struct{})
	run := &process{kill: func() {
		_ = cmd.Process.Kill()
		c.detach() // its output may be waiting for the client
		<-exited
	}}
	c.process = run
	go func() {
		_ = cmd.Wait()
		_ = os.RemoveAll(root)
		close(exited)
		p.mu.Lock()
		defer p.mu.Unlock()
		if c.process == run {
			p.end(c, int32(cmd.ProcessState.ExitCode()))
		}
	}()
	return err
}
