// Package hook runs the scripts of modules and migrations.
//
// A script gets a time limit, no standard input, a process group and a log of its own.
// Its group does not outlive this process, however that ends.
package hook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"mothership/internal/component/program"
	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/site/mask"
)

const (
	// keptLogs is how many commands' and runs' logs are kept.
	keptLogs = 100
	// grace is how long a script may take to stop when asked.
	grace = 5 * time.Second
	// straggle is how long output is still read from what a finished script left running.
	straggle = 500 * time.Millisecond
)

// OwnerVariable names, in a script's environment, the module that it runs for.
const OwnerVariable = "TAPPAAS_MODULE"

// A Script is one program to run.
type Script struct {
	Owner string // the module or migration that it runs for
	Name  string // what messages call it
	Path  string
	Args  []string
	Dir   string
	Env   []string
	// Lib is a folder that goes first on PATH, or "".
	Lib string
	// Stdout takes the standard output of a script whose output is an answer. The log then has only its errors.
	Stdout io.Writer
	// AnswerLimit bounds that answer, in bytes, if the default is too small.
	AnswerLimit int
	// Limit shortens the time limit of the settings.
	Limit time.Duration
}

// A Runner runs the scripts of one command. It is safe for use by several goroutines.
type Runner struct {
	// Echo copies the scripts' output to the progress log.
	Echo bool

	env     local.Env
	logs    string
	path    string
	environ []string
	count   atomic.Int64
	reaper  reaper
}

// NewRunner returns a runner that logs under .state/logs/id. Ids sort by time. Without an id it writes no logs.
func NewRunner(env local.Env, id string) *Runner {
	// Components that are not in bin_dir are found where this program would find them.
	path := strings.Join(append([]string{env.Settings.BinDir}, program.SearchPath()...), string(os.PathListSeparator))
	r := &Runner{env: env, path: path, environ: env.Environ("PATH=" + path)}
	if id != "" {
		r.logs = env.Config.State("logs", id)
	}
	return r
}

// Close ends the runner and deletes the oldest logs.
func (r *Runner) Close() {
	r.reaper.close()
	if !files.Exists(r.logs) {
		return
	}
	if err := files.Prune(filepath.Dir(r.logs), "*", keptLogs); err != nil {
		r.env.Log.Warnf("old logs remain: %s", err)
	}
}

// Run runs a script to its end.
func (r *Runner) Run(ctx context.Context, script Script) Output {
	name := fmt.Sprintf("%04d-%s.log", r.count.Add(1), strings.NewReplacer("/", "-", " ", "-", ":", "-").Replace(script.Name))
	record := &recorder{
		owner: script.Owner, output: Output{Script: script.Name}, progress: r.env.Log.For(script.Owner), echo: r.Echo, masker: mask.For(r.env),
	}
	if r.logs != "" {
		record.path = filepath.Join(r.logs, script.Owner, name)
	}
	limit := cmp.Or(script.Limit, r.env.Settings.Update.ScriptTimeout.Duration)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it ran past its time limit of %s", limit))
	defer cancel()
	if script.Stdout != nil {
		var stop context.CancelCauseFunc
		ctx, stop = context.WithCancelCause(ctx)
		defer stop(nil)
		script.Stdout = &answer{to: script.Stdout, stop: stop, limit: cmp.Or(script.AnswerLimit, maxAnswer)}
	}

	err := r.run(ctx, script, record)
	output := record.finish(err != nil)
	var exit *exec.ExitError
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
	case ctx.Err() != nil:
		output.Status, output.problem = StatusBroken, "was stopped: "+context.Cause(ctx).Error()
	case errors.As(err, &exit) && exit.Exited():
		output.Status, output.problem = exit.ExitCode(), fmt.Sprintf("failed with status %d", exit.ExitCode())
	case errors.As(err, &exit):
		output.Status, output.problem = StatusBroken, "was ended by "+exit.String()
	default:
		output.Status, output.problem = StatusBroken, "could not start: "+err.Error()
	}
	return output
}

func (r *Runner) run(ctx context.Context, script Script, output io.Writer) error {
	argv, err := commandLine(script.Path)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	cmd := exec.Command(argv[0], append(argv[1:], script.Args...)...) //nolint:noctx // the whole group is stopped below
	pipe, err := openPipe(output)
	if err != nil {
		return err
	}
	defer pipe.close()
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = script.Dir, cmp.Or(script.Stdout, io.Writer(pipe.in)), pipe.in, straggle
	cmd.Env = append(append(r.environ[:len(r.environ):len(r.environ)], OwnerVariable+"="+script.Owner, "PWD="+script.Dir), script.Env...)
	if script.Lib != "" {
		cmd.Env = append(cmd.Env, "PATH="+script.Lib+string(os.PathListSeparator)+r.path)
	}
	// A session of its own also keeps a script from prompting on the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	r.reaper.change(func() {}) // it must be running before there is anything to kill
	if err := cmd.Start(); err != nil {
		return err
	}
	group := cmd.Process.Pid
	defer r.reaper.watch(group)()
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	kill := func() { _ = syscall.Kill(-group, syscall.SIGKILL) }
	_ = syscall.Kill(-group, syscall.SIGTERM)
	defer time.AfterFunc(grace, kill).Stop()
	<-ended
	kill()
	return ctx.Err()
}

// commandLine runs a program directly, and through bash a script that lost its executable bit or has no #! line.
func commandLine(path string) ([]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	head := make([]byte, 256)
	n, _ := f.Read(head)
	first, _, _ := bytes.Cut(head[:n], []byte("\n"))
	switch {
	case bytes.HasPrefix(first, []byte("\x7fELF")):
	case bytes.HasSuffix(first, []byte("\r")) || bytes.HasPrefix(first, []byte("\ufeff")):
		return nil, fmt.Errorf("%s has Windows line endings or a byte order mark: save it as plain UTF-8 with LF", path)
	case info.Mode()&0o111 == 0 || !bytes.HasPrefix(first, []byte("#!")):
		return []string{"bash", path}, nil
	}
	return []string{path}, nil
}
