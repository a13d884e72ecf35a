package world

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"mothership/tests/harness"
)

// A Call is one program that a script ran, with its words as the script gave them.
type Call struct {
	Words  []string
	Output string
	Status int
	// CPU counts the program's children too. Requests are those that reached any double.
	Took, CPU time.Duration
	Requests  int
}

func (c Call) String() string { return strings.Join(c.Words, " ") }

// Play types a script into a terminal, and answers each question with yes. It stops at a command that ends otherwise than
// the docs lead one to expect. A command for which skip is true is left out.
func (w *World) Play(script string, skip func(words []string) bool) (calls []Call, err error) {
	program, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	handle := func(ctx context.Context, words []string) error {
		if skip != nil && skip(words) {
			return nil
		}
		call, err := w.call(interp.HandlerCtx(ctx), words)
		if err != nil {
			return fmt.Errorf("%s: %w", call, err)
		}
		calls = append(calls, call)
		if !slices.Contains(w.statuses(call), call.Status) || crash.MatchString(call.Output) {
			return fmt.Errorf("%s: want a status of %v, got %d:\n%s", call, w.statuses(call), call.Status, call.Output)
		}
		return nil
	}
	shell, err := interp.New(interp.Dir(w.Dir), interp.Env(expand.ListEnviron(w.Env...)), interp.Params("-e"),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return handle }))
	if err != nil {
		return nil, err
	}
	err = shell.Run(w.T.Context(), program)
	return calls, err
}

// crash matches a panic, which ends with the status of a preview, and what a faulty format leaves in a message.
var crash = regexp.MustCompile(`(?m)^(panic|fatal error): |%!\w\(`)

func (w *World) requests() int {
	count, _ := w.podman.Counts()
	return count
}

func (w *World) call(shell interp.HandlerContext, words []string) (Call, error) {
	call := Call{Words: words}
	argv, err := w.redirect(words)
	if err != nil {
		return call, err
	}
	path, err := interp.LookPathDir(shell.Dir, shell.Env, argv[0])
	if err != nil {
		return call, err
	}
	if strings.HasPrefix(call.String(), "podman-controller watch") {
		w.stopWatcher()
	}
	ctx, stop := context.WithTimeout(w.T.Context(), 3*time.Minute)
	defer stop()
	cmd, output := exec.CommandContext(ctx, path, argv[1:]...), &screen{}
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = shell.Dir, w.Env, shell.Stdin, output, output
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if file, redirected := shell.Stdout.(io.WriteCloser); redirected {
		cmd.Stdout = file
	}
	if file, _ := shell.Stdin.(*os.File); file == nil {
		terminal, hangUp := harness.Terminal(w.T, "y\n\x04") // Ctrl-D ends a command that waits for more
		defer hangUp()
		cmd.Stdin = terminal
	}
	if ready, isService := services[call.String()]; isService {
		output.awaited, output.seen = []byte(ready), stop
	}

	for _, d := range w.devices() {
		d.Requests()
	}
	before, start := w.requests(), time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		return call, err
	}
	call.Took, call.CPU = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	call.Output, call.Status, call.Requests = output.text.String(), cmd.ProcessState.ExitCode(), w.requests()-before
	for _, d := range w.devices() {
		call.Requests += len(d.Requests())
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return call, fmt.Errorf("it does not end:\n%s", call.Output)
	}
	return call, nil
}

// A screen collects output, and calls seen once that holds what is awaited.
type screen struct {
	text    bytes.Buffer
	awaited []byte
	seen    func()
}

func (s *screen) Write(data []byte) (int, error) {
	if s.text.Write(data); s.seen != nil && bytes.Contains(s.text.Bytes(), s.awaited) {
		s.seen()
	}
	return len(data), nil
}

var (
	address = regexp.MustCompile(`://|\w@[\w.-]+:|\.internal\b|\d+\.\d+\.\d+\.\d+`)
	// neverDialled are addresses that are only stored, or resolved through Podman, and those on this machine.
	neverDialled = regexp.MustCompile(`^(https://portal\.example\.org$|http://[a-z]+:8080$|file://|https://127\.)`)
)

// redirect points the docs' sample addresses at the world's own, and refuses one that it does not know.
func (w *World) redirect(words []string) (argv []string, err error) {
	own := strings.NewReplacer("https://git.example/", "file://"+w.Path("remotes")+"/", "https://unifi.mgmt.internal", w.UniFi.URL, "10.0.0.20", w.RouterOS.URL)
	for _, word := range words {
		if word = own.Replace(word); address.MatchString(word) && !neverDialled.MatchString(word) {
			return nil, fmt.Errorf("%s might be dialled: give it a stand-in in tests/world", word)
		}
		argv = append(argv, word)
	}
	return argv, nil
}
