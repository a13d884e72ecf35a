package api

import (
	"bufio"
	"context"
	"errors"
	"io"
	"syscall"

	"github.com/containers/podman/v5/pkg/api/handlers"
	"github.com/containers/podman/v5/pkg/bindings/containers"
)

// An Exec is a command to run in a container.
type Exec struct {
	Command []string
	// Env adds variables, each as NAME=VALUE.
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal gives the command a terminal, and connects this process's own terminal to it.
	Terminal bool
}

// Exec runs a command in a running container, and returns its exit status. If ctx ends first, the command may go on:
// Podman has no call that ends it. The client is of no use for parallel calls meanwhile: the bindings change its transport.
func (c *Client) Exec(ctx context.Context, id string, exec Exec) (status int, err error) {
	config := new(handlers.ExecCreateConfig)
	config.Cmd, config.Env, config.Tty = exec.Command, exec.Env, exec.Terminal
	config.AttachStdin, config.AttachStdout, config.AttachStderr = true, true, true
	session, err := ask(ctx, c, callLimit, func(ctx context.Context) (string, error) { return containers.ExecCreate(ctx, id, config) })
	if err != nil {
		return 0, err
	}
	streams := new(containers.ExecStartAndAttachOptions).
		WithAttachInput(true).WithInputStream(*bufio.NewReader(exec.Stdin)).
		WithAttachOutput(true).WithOutputStream(exec.Stdout).
		WithAttachError(true).WithErrorStream(exec.Stderr)
	done := make(chan error, 1)
	go func() { done <- containers.ExecStartAndAttach(bound{ctx, c.connection}, session, streams) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil && !errors.Is(err, syscall.ECONNRESET) { // a command that ends before it has read its input resets the connection
		return 0, err
	}
	// The streams close a moment before Podman knows the status.
	return c.awaitExec(ctx, session, callLimit)
}
