package api

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/containers/podman/v5/pkg/bindings/containers"
)

// Attach starts a container with its standard streams connected, and returns once it runs.
// ended gets the end of the connection. The client is of no use for anything else afterwards: the bindings change its transport.
func (c *Client) Attach(ctx context.Context, id string, stdin io.Reader, stdout, stderr io.Writer) (ended <-chan error, err error) {
	ready, done := make(chan bool, 1), make(chan error, 1)
	go func() {
		lasting := bound{context.WithoutCancel(ctx), c.connection}
		done <- containers.Attach(lasting, id, stdin, stdout, stderr, ready, new(containers.AttachOptions).WithStream(true))
	}()
	select {
	case <-ready:
		return done, c.Start(ctx, id)
	case err := <-done:
		return nil, cmp.Or(err, errors.New("the connection to the container ended at once"))
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
