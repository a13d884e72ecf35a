package process

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"mothership/internal/component"
	"mothership/internal/component/program"
	"mothership/internal/site/local"
	"mothership/internal/site/mask"
)

// A Call is one run of a component.
type Call struct {
	Path   string
	Args   []string
	Env    []string
	Stdin  io.Reader
	Stdout io.Writer
	// Stderr receives the component's progress. If it is nil, that text explains a failure instead.
	Stderr io.Writer
}

// An ExitError is a component's own report that it failed.
type ExitError struct {
	Name   string
	Status int
	Said   string
}

func (e *ExitError) Error() string {
	return cmp.Or(e.Said, fmt.Sprintf("%s ended with status %d", e.Name, e.Status))
}

// Status is the exit status behind err: 0 for nil, and 1 for a component that could not run.
func Status(err error) int {
	var exit *ExitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit) && exit.Status > 0:
		return exit.Status
	}
	return 1
}

// Command prepares a child that is asked to stop when ctx ends, and that does not outlive this process.
func Command(ctx context.Context, env local.Env, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = env.Environ()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Minute // time to put things back
	return cmd
}

// Run runs a component to its end.
func Run(ctx context.Context, env local.Env, call Call) error {
	var said bytes.Buffer
	cmd := Command(ctx, env, call.Path, call.Args...)
	cmd.Env = append(cmd.Env, call.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = call.Stdin, call.Stdout, cmp.Or[io.Writer](call.Stderr, &said)
	err := cmd.Run()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		return &ExitError{Name: filepath.Base(call.Path), Status: exit.ExitCode(), Said: mask.For(env).Text(strings.TrimSpace(said.String()))}
	}
	return err
}

// Ask runs a component and decodes its standard output into reply.
// A reply is an answer whatever the exit status; without one, the call failed.
func Ask(ctx context.Context, env local.Env, call Call, reply any) error {
	var out bytes.Buffer
	call.Stdout = &out
	runErr := Run(ctx, env, call)
	err := json.Unmarshal(out.Bytes(), reply)
	switch {
	case err == nil:
		return nil
	case runErr != nil:
		return runErr
	}
	return fmt.Errorf("%s gave an answer that cannot be read: %w", filepath.Base(call.Path), err)
}

// Installed is a component on this machine.
type Installed struct {
	component.Description
	Path string `json:"path"`
	// Problem says why it could not describe itself.
	Problem string `json:"problem,omitempty"`
}

// Describe asks the program at path what it is.
func Describe(ctx context.Context, env local.Env, path string) (component.Description, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var description component.Description
	err := Ask(ctx, env, Call{Path: path, Args: []string{"component", "describe"}}, &description)
	if err == nil && description.Name == "" {
		err = fmt.Errorf("%s does not say what it is", path)
	}
	return description, err
}

// List returns the installed components: managers, then controllers, then tools, each by name.
// It looks in the folders first before it looks in the usual places.
func List(ctx context.Context, env local.Env, first ...string) []Installed {
	paths := candidates(env, first)
	list := make([]Installed, len(paths))
	var group errgroup.Group
	group.SetLimit(8)
	for i, path := range paths {
		group.Go(func() error {
			description, err := Describe(ctx, env, path)
			if name := filepath.Base(path); err == nil {
				list[i] = Installed{Description: description, Path: path}
			} else if program.IsOurs(path) {
				list[i] = Installed{Description: component.Description{Name: name, Kind: component.KindOf(name)}, Path: path, Problem: err.Error()}
			}
			return nil
		})
	}
	_ = group.Wait()
	list = slices.DeleteFunc(list, func(c Installed) bool { return c.Path == "" })
	rank := []component.Kind{component.Manager, component.Controller, component.Tool}
	slices.SortFunc(list, func(a, b Installed) int {
		return cmp.Or(slices.Index(rank, a.Kind)-slices.Index(rank, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return list
}
