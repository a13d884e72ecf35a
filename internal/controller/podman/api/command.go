package api

import (
	"context"
	"time"

	"github.com/containers/podman/v5/libpod/define"
	"github.com/containers/podman/v5/pkg/api/handlers"
	"github.com/containers/podman/v5/pkg/bindings/containers"

	"mothership/internal/engine"
)

// RunInside runs a command in a running container, with further variables, and returns its exit status. Its output is dropped.
func (c *Client) RunInside(ctx context.Context, id string, variables []string, command ...string) (status int, err error) {
	const limit = 30 * time.Second
	config := new(handlers.ExecCreateConfig)
	config.Cmd, config.Env = command, variables
	session, err := ask(ctx, c, limit, func(ctx context.Context) (string, error) { return containers.ExecCreate(ctx, id, config) })
	if err != nil {
		return 0, err
	}
	defer func() { // Podman would keep the variables until the container is removed
		_ = c.change(context.WithoutCancel(ctx), limit, func(ctx context.Context) error {
			return containers.ExecRemove(ctx, session, new(containers.ExecRemoveOptions).WithForce(true))
		})
	}()
	if err := c.change(ctx, limit, func(ctx context.Context) error { return containers.ExecStart(ctx, session, nil) }); err != nil {
		return 0, err
	}
	return c.awaitExec(ctx, session, limit)
}

// awaitExec waits until a command has ended, and returns its exit status. limit bounds each call to Podman.
func (c *Client) awaitExec(ctx context.Context, session string, limit time.Duration) (status int, err error) {
	err = engine.Poll(ctx, engine.NoLimit, 200*time.Millisecond, func() (bool, error) {
		state, err := ask(ctx, c, limit, func(ctx context.Context) (*define.InspectExecSession, error) {
			return containers.ExecInspect(ctx, session, nil)
		})
		if err != nil {
			return false, err
		}
		status = state.ExitCode
		return !state.Running, nil
	})
	return status, err
}
