package copier

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"mothership/internal/backup/restic"
	"mothership/internal/controller/podman/probe"
	"mothership/internal/files/mirror"
)

// The hidden commands of podman-controller that run in a Helper.
const (
	JobsVerb = "helper"
	// RelayVerb joins its standard streams to a socket.
	RelayVerb = "relay"
)

// Relay is the command line of RelayVerb, in a Helper.
func Relay(socket string) []string { return []string{"/" + program, RelayVerb, socket} }

// A Job is work for a Helper. Its parts are done in this order.
type Job struct {
	// Folders are made, with those above them. Files are written unless they exist.
	Folders []string
	Files   map[string][]byte
	// Command is a program with its arguments. With a User, it runs as that user, and can still read every file.
	Command, Env []string
	User         *syscall.Credential
	// Sync lists paths whose file systems are written to disk.
	Sync []string
	// Probe is an address that must answer, over HTTP if there is a Path.
	Probe, Path string
}

// A frame is a piece of a program's output, or the end of a job.
type frame struct {
	Text   []byte `json:",omitempty"`
	Stderr bool   `json:",omitempty"`
	Done   bool   `json:",omitempty"`
	Status int    `json:",omitempty"`
	Error  string `json:",omitempty"`
}

// ServeJobs does jobs until its input ends. A program that still runs then is interrupted.
func ServeJobs(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	jobs := make(chan Job)
	go func() {
		defer ended()
		for decoder := json.NewDecoder(in); ; {
			var job Job
			if decoder.Decode(&job) != nil {
				return
			}
			jobs <- job
		}
	}()
	var mu sync.Mutex
	send := func(f frame) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(out).Encode(f) // if nobody listens, the input has ended too
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case job := <-jobs:
			status, err := job.do(ctx, send)
			if err != nil {
				send(frame{Error: err.Error()})
			} else {
				send(frame{Done: true, Status: status})
			}
		}
	}
}

func (j Job) do(ctx context.Context, send func(frame)) (status int, err error) {
	if err := j.makeFiles(); err != nil {
		return 0, err
	}
	if j.Command != nil {
		status, err = j.run(ctx, send)
	}
	for _, path := range j.Sync {
		err = errors.Join(err, mirror.Sync(path))
	}
	if j.Probe != "" {
		err = errors.Join(err, probe.At(ctx, j.Probe, j.Path))
	}
	return status, err
}

func (j Job) makeFiles() (err error) {
	for _, path := range j.Folders {
		err = errors.Join(err, os.MkdirAll(path, 0o755))
	}
	for path, content := range j.Files {
		if _, missing := os.Lstat(path); missing != nil {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o600))
		}
	}
	return err
}

func (j Job) run(ctx context.Context, send func(frame)) (int, error) {
	const temporary = "/tmp"
	if err := errors.Join(os.MkdirAll(temporary, 0o777), os.Chmod(temporary, 0o777|os.ModeSticky)); err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, j.Command[0], j.Command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), j.Env...), frameWriter{send, false}, frameWriter{send, true}
	attributes := &syscall.SysProcAttr{Credential: j.User}
	if j.User != nil {
		attributes.AmbientCaps = []uintptr{unix.CAP_DAC_READ_SEARCH}
	}
	return restic.Wait(cmd, attributes)
}

type frameWriter struct {
	send   func(frame)
	stderr bool
}

func (w frameWriter) Write(text []byte) (int, error) {
	w.send(frame{Text: text, Stderr: w.stderr})
	return len(text), nil
}

// ServeRelay copies between its streams and a socket, until either side ends.
func ServeRelay(ctx context.Context, socket string, in io.Reader, out io.Writer) error {
	connection, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return err
	}
	go func() {
		defer connection.Close()
		_, _ = io.Copy(connection, in) // the other copy ends with it
	}()
	if _, err = io.Copy(out, connection); errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
