package podmansim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/containers/podman/v5/libpod/define"
	"github.com/containers/podman/v5/pkg/api/handlers"
)

// An execSession is one command in a container. It runs on this machine, with the container's variables and never a terminal.
type execSession struct {
	command, env []string
	state        define.InspectExecSession
}

func (p *podman) createExec(c *container, r *http.Request) (int, any) {
	var config handlers.ExecCreateConfig
	if err := json.NewDecoder(r.Body).Decode(&config); err != nil || len(config.Cmd) == 0 || config.Tty {
		return refuse("the simulated Podman needs a command, and has no terminals")
	}
	if c.process == nil {
		return http.StatusConflict, fmt.Errorf("can only create exec sessions on running containers: container %s", c.id)
	}
	session := &execSession{command: config.Cmd, env: slices.Concat([]string{"PATH=" + os.Getenv("PATH")}, c.image.config.Env)}
	for name, value := range c.spec.Env {
		session.env = append(session.env, name+"="+value)
	}
	session.state = define.InspectExecSession{ID: newID(), ContainerID: c.id, ProcessConfig: new(define.InspectExecProcess)}
	p.execs[session.state.ID] = session
	return http.StatusCreated, map[string]string{"Id": session.state.ID}
}

func (p *podman) inspectExec(r *http.Request) (int, any) {
	if session := p.execs[r.PathValue("id")]; session != nil {
		return http.StatusOK, session.state
	}
	return missing("exec session", r.PathValue("id"))
}

// startExec takes the connection over, and runs the command to its end.
func (p *podman) startExec(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	session := p.execs[r.PathValue("id")]
	p.mu.Unlock()
	if session == nil {
		status, body := missing("exec session", r.PathValue("id"))
		reply(w, status, body)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	connection, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		reply(w, http.StatusInternalServerError, err)
		return
	}
	defer connection.Close()
	fmt.Fprint(connection, upgraded)
	cmd := exec.Command(session.command[0], session.command[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = filepath.Dir(p.storage), session.env, 100*time.Millisecond
	cmd.Stdin, cmd.Stdout, cmd.Stderr = buffered, frameWriter{connection, stdout}, frameWriter{connection, stderr}
	status := define.ExecErrorCodeNotFound
	if _ = cmd.Run(); cmd.ProcessState != nil {
		status = cmd.ProcessState.ExitCode()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	session.state.ExitCode = status
}
