package podman

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
)

// followInterval is how often a follower looks for containers that have started.
const followInterval = 250 * time.Millisecond

// A follower shows the new lines of a topology's containers, through restarts and replacements. It keeps no line.
type follower struct {
	topology *driver.Topology
	// chosen lists the containers by name. If it is empty, all are followed, also those that an update adds.
	chosen []string
	// tail limits the containers of the first look. A later container is shown from its first line.
	tail  int
	print func(container, text string)

	streams map[string]*logStream // by container id
	group   sync.WaitGroup
}

// A logStream is the reading of one container's log.
type logStream struct {
	cursor api.LogCursor
	// run identifies the state in which the container was when the last reading began.
	run     string
	reading atomic.Bool
	failed  atomic.Bool
}

// run follows until ctx ends. It outlasts an outage of Podman, and says so once.
func (f *follower) run(ctx context.Context) {
	defer f.group.Wait()
	for down := false; ctx.Err() == nil; {
		err := f.look(ctx)
		if err != nil && !down && ctx.Err() == nil {
			f.topology.Env.Log.Warnf("%s", err)
		}
		down = err != nil
		_ = engine.Sleep(ctx, followInterval) // the loop's condition sees the end
	}
}

// look starts a reading for each container that may have new lines, and forgets the containers that are gone.
func (f *follower) look(ctx context.Context) error {
	own, err := f.topology.Own(ctx)
	if err != nil {
		return err
	}
	streams := map[string]*logStream{}
	for _, c := range own {
		name := c.Labels[label.Name]
		if name == "" || len(f.chosen) > 0 && !slices.Contains(f.chosen, name) {
			continue
		}
		stream := f.streams[c.ID]
		if stream == nil {
			stream = &logStream{cursor: api.LogCursor{Tail: f.tail}}
		}
		streams[c.ID] = stream
		f.read(ctx, c, stream)
	}
	f.streams, f.tail = streams, -1
	return nil
}

func (f *follower) read(ctx context.Context, c api.Container, stream *logStream) {
	run := fmt.Sprint(c.State, c.StartedAt, c.ExitedAt)
	if stream.reading.Load() || !c.Running() && run == stream.run {
		return
	}
	stream.run = run
	stream.reading.Store(true)
	name := c.Labels[label.Name]
	f.group.Go(func() {
		defer stream.reading.Store(false)
		err := f.topology.Client.Follow(ctx, c.ID, &stream.cursor, func(text string) { f.print(name, text) })
		failed := err != nil && !api.IsMissing(err) && ctx.Err() == nil
		if !stream.failed.Swap(failed) && failed {
			f.topology.Env.Log.Warnf("cannot read the log of %s: %s", name, err)
		}
	})
}
