// Package restic builds restic's command lines, and reads its answers. It knows no runtime:
// a Runner starts the program, on this machine or beside some data that only a container can read.
package restic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/docker/go-units"

	"mothership/internal/cli/progress"
	"mothership/internal/engine"
)

// The reasons of the faults of a repository.
const (
	Missing     = "repository-missing"
	Unreachable = "repository-unreachable"
	Locked      = "repository-locked"
	WrongKey    = "repository-password"
	Full        = "repository-full"
	Damaged     = "repository-damaged"
	// NoRoom is a full disk where data is restored.
	NoRoom = "no-room"
	// Incomplete is a backup that could not read every file.
	Incomplete = "incomplete"
)

// A Runner runs restic to its end, and returns its exit status.
type Runner func(ctx context.Context, args, env []string, stdout, stderr io.Writer) (int, error)

// A Client works on one repository.
type Client struct {
	Access
	Log progress.Log
	Run Runner
	// SFTP is the command that carries the SFTP protocol, in place of ssh.
	SFTP []string
}

// Program is the path of this machine's restic.
func Program() (string, error) {
	path, err := exec.LookPath("restic")
	if err != nil {
		return "", errors.New("restic is not installed: put restic 0.18 or later on PATH")
	}
	return path, nil
}

// Here returns a client that runs this machine's restic, as this user, in a folder or with "" in the working folder.
func Here(access Access, log progress.Log, dir string) Client {
	return Client{Access: access, Log: log, Run: func(ctx context.Context, args, env []string, stdout, stderr io.Writer) (int, error) {
		path, err := Program()
		if err != nil {
			return 0, err
		}
		inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "RESTIC_") || strings.HasPrefix(pair, "AWS_") })
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(inherited, env...), stdout, stderr
		return Wait(cmd, &syscall.SysProcAttr{})
	}}
}

// Wait runs restic. If its context or this process ends, restic is interrupted, and so takes its lock away.
func Wait(cmd *exec.Cmd, attributes *syscall.SysProcAttr) (int, error) {
	attributes.Pdeathsig = syscall.SIGINT
	cmd.SysProcAttr, cmd.WaitDelay = attributes, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	err := cmd.Run()
	if cmd.ProcessState != nil {
		return cmd.ProcessState.ExitCode(), nil
	}
	return 0, err
}

// Raw runs restic with the repository's password and credentials.
func (c Client) Raw(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
	env := []string{"RESTIC_REPOSITORY=" + c.Location, "RESTIC_PASSWORD=" + c.Password, "RESTIC_PROGRESS_FPS=0.2"}
	for name, value := range c.Credentials {
		env = append(env, name+"="+value)
	}
	options := []string{"--no-cache"}
	if c.Cache != "" {
		options = []string{"--cache-dir", c.Cache}
	}
	ssh, _ := c.SSH() // any other kind of repository has none
	if c.SFTP != nil {
		ssh = c.SFTP
	}
	if ssh != nil {
		options = append(options, "--option", "sftp.command="+strings.Join(ssh, " "))
	}
	return c.Run(ctx, append(options, args...), env, stdout, stderr)
}

// A call is one run of restic.
type call struct {
	args []string
	// task names the work in progress reports. If stdout is set, it gets the output as it is.
	task   string
	stdout io.Writer
	// retries is how many failed requests end the call. With 0, restic goes on trying for a quarter of an hour.
	retries int
}

// A message is a line of restic's JSON output.
type message struct {
	Type     string `json:"message_type"`
	Message  string `json:"message"`
	Item     string `json:"item"`
	Error    struct{ Message string }
	Done     int64 `json:"bytes_done"`
	Restored int64 `json:"bytes_restored"`
}

// do returns the line with restic's summary. A lock of a restic that has died is taken away.
func (c Client) do(ctx context.Context, what call) (summary []byte, err error) {
	summary, err = c.once(ctx, what)
	if err == nil || engine.FaultOf(err).Reason != Locked {
		return summary, err
	}
	if _, problem := c.once(ctx, call{args: []string{"unlock"}}); problem != nil {
		return nil, err
	}
	return c.once(ctx, what)
}

// keptLines is how many of restic's complaints an error is made from.
const keptLines = 40

func (c Client) once(ctx context.Context, what call) (summary []byte, err error) {
	limited, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var said []string
	retries := 0
	stderr := &lineWriter{line: func(line []byte) {
		text := complaint(line)
		if text != "" && len(said) < keptLines && !slices.Contains(said, text) {
			said = append(said, text)
		}
		if strings.Contains(text, "retrying after") {
			retries++
		}
		if what.retries > 0 && retries >= what.retries || retries > 0 && mentions(text, fullPhrases...) {
			giveUp()
		}
	}}
	stdout := &lineWriter{line: func(line []byte) {
		var m message
		_ = json.Unmarshal(line, &m) // other lines tell of progress
		if m.Type == "summary" {
			summary = bytes.Clone(line)
		} else if done := m.Done + m.Restored; m.Type == "status" && done > 0 {
			c.Log.Infof("%s: %s", what.task, units.HumanSize(float64(done)))
		}
	}}
	status, err := c.Raw(limited, what.args, cmp.Or[io.Writer](what.stdout, stdout), stderr)
	switch {
	case ctx.Err() != nil:
		return summary, context.Cause(ctx)
	case limited.Err() != nil:
		return summary, c.fault(what.args[0], 1, said)
	case err != nil || status == 0:
		return summary, err
	}
	return summary, c.fault(what.args[0], status, said)
}

// complaint is the text of a line of restic's standard error.
func complaint(line []byte) string {
	var m message
	if json.Unmarshal(line, &m) != nil {
		return strings.TrimSpace(strings.ReplaceAll(string(line), "\x1b[2K", ""))
	}
	return strings.Join(strings.Fields(m.Item+" "+m.Error.Message+" "+m.Message), " ")
}

var (
	fullPhrases    = []string{"no space left", "quota exceeded", "insufficient storage", "storage backend has reached"}
	damagedPhrases = []string{
		"ciphertext verification failed", "repository contains errors", "not found in repository", "not found in index", "invalid data returned",
		"<data/", "wrong data returned",
	}
	unreachablePhrases = []string{"retrying after", "unable to open repository", "unable to open config file", "ssh command exited", "create repository at"}
)

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(text), phrase) })
}

// fault classifies a failure. restic has an exit status for only some causes, and tells the others in words.
func (c Client) fault(verb string, status int, said []string) error {
	all := strings.Join(said, "; ")
	reason, what := "restic", fmt.Sprintf("restic %s failed on %s with status %d", verb, c.Location, status)
	switch {
	case status == 10 || mentions(all, "bucket does not exist"):
		return engine.FinalFault(Missing, fmt.Errorf("there is no repository at %s; if it is on a disk, that disk is not mounted", c.Location))
	case status == 12:
		return engine.PermanentFault(WrongKey, fmt.Errorf("the password does not open the repository %s", c.Location))
	case status == 11:
		reason, what = Locked, "another restic has locked the repository "+c.Location
	case status == 3 && verb == "backup":
		reason, what = Incomplete, "some files could not be read"
	case mentions(all, fullPhrases...) && verb == "restore":
		reason, what = NoRoom, "the disk that is restored to is full"
	case mentions(all, fullPhrases...):
		reason, what = Full, "the repository "+c.Location+" is full"
	case mentions(all, "dial tcp", "connection re", "connection lost"):
		reason, what = Unreachable, "the repository "+c.Location+" cannot be reached"
	case verb != "backup" && mentions(all, damagedPhrases...):
		reason, what = Damaged, "the repository "+c.Location+" is damaged"
	case mentions(all, unreachablePhrases...):
		reason, what = Unreachable, "the repository "+c.Location+" cannot be opened"
	}
	return engine.FinalFault(reason, fmt.Errorf("%s (%.400s)", what, all))
}

// A lineWriter hands on each whole line.
type lineWriter struct {
	line func([]byte)
	rest []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	w.rest = append(w.rest, text...)
	for {
		line, rest, whole := bytes.Cut(w.rest, []byte("\n"))
		if !whole {
			return len(text), nil
		}
		w.line(line)
		w.rest = rest
	}
}
