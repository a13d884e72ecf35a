package api

import (
	"context"
	"errors"

	"github.com/containers/podman/v5/pkg/bindings/system"
	"github.com/containers/podman/v5/pkg/domain/entities/types"
)

// An Event is a hint that something has changed. It may be late, repeated or missing, so it is never taken as state.
type Event struct {
	Type, Action string
	// Labels holds a container's labels, among other attributes.
	Labels map[string]string
}

// Events calls connected once the stream is open, then each for every event. It returns when the stream or ctx ends.
func (c *Client) Events(ctx context.Context, connected func(), each func(Event)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events := make(chan types.Event)
	filters := map[string][]string{"type": {"container", "network", "volume"}}
	if err := system.Events(bound{ctx, c.connection}, events, nil, new(system.EventsOptions).WithStream(true).WithFilters(filters)); err != nil {
		return c.unreachable(err)
	}
	connected()
	for event := range events {
		each(Event{string(event.Type), string(event.Action), event.Actor.Attributes})
	}
	return errors.New("podman's event stream ended")
}
