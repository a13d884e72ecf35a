package copier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"mothership/internal/backup/restic"
	"mothership/internal/files/mirror"
)

// The hidden commands of a controller that run beside restic.
const (
	JobsVerb = "helper"
	// RelayVerb joins its standard streams to a socket.
	RelayVerb = "relay"
	// AcceptVerb does so from the socket's other side.
	AcceptVerb = "accept"
)

// A Prober asks an address whether it answers.
type Prober func(ctx context.Context, address, path string) error

// A Job is work for a container that runs JobsVerb. Its parts are done in this order.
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
func ServeJobs(ctx context.Context, in io.Reader, out io.Writer, probe Prober) error {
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
			status, err := job.do(ctx, send, probe)
			if err != nil {
				send(frame{Error: err.Error()})
			} else {
				send(frame{Done: true, Status: status})
			}
		}
	}
}

func (j Job) do(ctx context.Context, send func(frame), probe Prober) (status int, err error) {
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
		err = errors.Join(err, probe(ctx, j.Probe, j.Path))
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

// Do does a job, and returns the exit status of its program. A job that is given up ends the session.
func (s *Session) Do(ctx context.Context, job Job, stdout, stderr io.Writer) (int, error) {
	defer context.AfterFunc(ctx, s.Close)()
	err := json.NewEncoder(s.input).Encode(job)
	for err == nil {
		var f frame
		if err = s.replies.Decode(&f); err != nil {
			break
		}
		switch {
		case f.Error != "":
			return 0, jobError(f.Error)
		case f.Done:
			return f.Status, nil
		case f.Stderr:
			_, err = stderr.Write(f.Text)
		default:
			_, err = stdout.Write(f.Text)
		}
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return 0, fmt.Errorf("the container that works on the data has ended (%w) %.300s", err, s.said)
}

type jobError string

func (e jobError) Error() string { return string(e) }
