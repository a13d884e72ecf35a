package hook

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// reaperScript is told the running process groups whenever they change, and kills them when its input ends.
const reaperScript = `while read -r now; do groups=$now; done; for group in $groups; do kill -s KILL -- "-$group"; done`

// A reaper kills the running scripts, and what they started, when this process is killed.
// Otherwise they would work on beside the next run.
type reaper struct {
	mu     sync.Mutex
	cmd    *exec.Cmd
	input  io.WriteCloser
	groups map[int]bool
}

func (r *reaper) watch(group int) (forget func()) {
	r.change(func() { r.groups[group] = true })
	return func() { r.change(func() { delete(r.groups, group) }) }
}

func (r *reaper) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cmd == nil {
		r.groups = map[int]bool{}
		r.cmd = exec.Command("/bin/sh", "-c", reaperScript) //nolint:noctx // it must outlive every context
		r.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if input, err := r.cmd.StdinPipe(); err == nil && r.cmd.Start() == nil {
			r.input = input
		}
	}
	edit()
	if r.input != nil {
		var line []byte
		for group := range r.groups {
			line = fmt.Append(line, group, " ")
		}
		_, _ = r.input.Write(append(line, '\n'))
	}
}

func (r *reaper) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.input != nil {
		_ = r.input.Close()
		_ = r.cmd.Wait()
		r.input, r.cmd = nil, nil
	}
}
