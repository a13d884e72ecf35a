package hook

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A pipe carries a script's output to its recorder.
type pipe struct {
	in, out *os.File
	copied  chan error
}

func openPipe(to io.Writer) (*pipe, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pipe{in: in, out: out, copied: make(chan error, 1)}
	go func() {
		_, err := io.Copy(to, out)
		p.copied <- err
	}()
	return p, nil
}

// close follows the script's end. A daemon that the script has started may still hold the pipe, and would die of its next line
// if nobody read it. So a process that outlives this one reads on, for as long as the daemon runs.
func (p *pipe) close() {
	defer p.out.Close()
	_ = p.in.Close()
	_ = p.out.SetReadDeadline(time.Now().Add(straggle))
	if <-p.copied == nil {
		return
	}
	_ = unix.SetNonblock(int(p.out.Fd()), false)
	drain := exec.Command("/bin/sh", "-c", "while read -r line; do :; done") //nolint:noctx // it must outlive every context
	drain.Stdin, drain.Dir, drain.SysProcAttr = p.out, "/", &syscall.SysProcAttr{Setsid: true}
	if drain.Start() == nil {
		go drain.Wait() //nolint:errcheck // only so that it leaves no zombie
	}
}
