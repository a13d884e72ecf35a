package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/probe"
	"mothership/internal/engine"
	"mothership/internal/engine/dag"
	"mothership/internal/workload/topology"
)

var errInterrupted = engine.FinalFault("interrupted", errors.New("the apply was stopped"))

// Await waits until a container is ready, and then lets the requests pass that have waited for it.
func (d *Driver) Await(ctx context.Context, w Work) error {
	if w.Kind != topology.KindContainer {
		return nil
	}
	await := d.awaitProbe
	if d.Specs[w.Name].Job != nil {
		await = d.awaitJob
	}
	if err := await(ctx, w); err != nil || w.Action == "" {
		return err
	}
	if err := d.awaitRoutePort(ctx, w); err != nil {
		return err
	}
	d.openReady(ctx, w.Name)
	return nil
}

func (d *Driver) awaitProbe(ctx context.Context, w Work) error {
	return d.awaitHealth(ctx, d.currentID(w), d.Specs[w.Name], w.Name)
}

// Listener returns a spec whose probe connects to the port of a container's route. It is nil if there is no route,
// or if the container's own probe asks that port.
func (d *Driver) Listener(name string) *topology.Container {
	route, isRouted := topology.RoutesOf(d.graph)[name]
	spec := d.Specs[name]
	if !isRouted || spec.Health != nil && spec.Health.Port == route.Port {
		return nil
	}
	listener := new(topology.Container)
	listener.NetworkMode, listener.Health = spec.NetworkMode, route.Probe(spec)
	return listener
}

// awaitRoutePort keeps a release that runs, but serves nothing, from counting as ready.
func (d *Driver) awaitRoutePort(ctx context.Context, w Work) error {
	listener := d.Listener(w.Name)
	if listener == nil {
		return nil
	}
	port := fmt.Sprintf("port %d of %s", listener.Health.Port, w.Name)
	if err := d.awaitHealth(ctx, d.currentID(w), listener, port); err == nil || engine.FaultOf(err).Reason != observe.Unhealthy {
		return err
	}
	return engine.FinalFault(observe.Unhealthy, fmt.Errorf("after %s, nothing listens on %s, to which its route leads; "+
		"if the app has another port, name that in its route, or as the module's proxyPort", listener.Health.Timeout, port))
}

// awaitHealth waits until a container passes the probe of a spec. It asks often at first, since most are ready within moments.
func (d *Driver) awaitHealth(ctx context.Context, id string, spec *topology.Container, title string) error {
	check := probe.New(d.Client, id, spec)
	if check == nil {
		return nil
	}
	defer d.Env.Log.Start("wait for " + title)()
	limit := d.ReadyLimit(ctx, spec)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var died error
	last, checked := errors.New("its probe does not answer"), time.Now()
	err := engine.Poll(limited, engine.NoLimit, time.Second, func() (bool, error) {
		miss := check.Run(limited)
		if miss != nil && limited.Err() == nil {
			last = miss
		}
		if miss != nil && time.Since(checked) > 200*time.Millisecond {
			died, checked = d.Death(ctx, id), time.Now()
		}
		return miss == nil, died
	})
	switch {
	case err == nil || died != nil:
		return err
	case ctx.Err() != nil:
		return errInterrupted
	}
	return engine.FinalFault(observe.Unhealthy, fmt.Errorf("it is not ready after %s: %w", limit, last))
}

// ReadyLimit is how long a container may take to pass its probe. An image's own check adds the start period that the image asks for.
func (d *Driver) ReadyLimit(ctx context.Context, spec *topology.Container) time.Duration {
	if !spec.ImageHealth {
		return spec.Health.Timeout
	}
	image, err := d.image(ctx, spec.ImageID, never)
	if err != nil || image == nil || image.Health == nil {
		return spec.Health.Timeout
	}
	return spec.Health.Timeout + image.Health.StartPeriod
}

// Death says why a container is not running. It is nil if it runs, or if Podman cannot be asked just now.
// It has to be called before a restart, which wipes the mark of an out-of-memory kill.
func (d *Driver) Death(ctx context.Context, id string) error {
	data, err := d.Client.Inspect(ctx, id)
	switch {
	case api.IsMissing(err):
		return engine.FinalFault("removed", errors.New("it was removed"))
	case err != nil || data.State.Running && !data.State.Paused:
		return nil
	case data.State.OOMKilled:
		return engine.FinalFault("oom", errors.New("it ran out of memory"))
	case data.State.Paused:
		return engine.FinalFault("stopped", errors.New("it was paused, for example with 'podman pause'"))
	case data.State.StoppedByUser && data.State.ExitCode != 137:
		return engine.FinalFault("stopped", errors.New("it was stopped, for example with 'podman stop'"))
	}
	which := data.Name
	if d.KeepsOutput {
		which = "--failed"
	}
	seeLogs := fmt.Sprintf("see 'mothership container logs %s %s'", d.Record.Name, which)
	if data.State.ExitCode == 0 {
		return engine.FinalFault("stopped", fmt.Errorf("its program finished without an error, but must keep running: check its command, and %s", seeLogs))
	}
	return engine.FinalFault("crash", fmt.Errorf("it ended with status %d; %s", data.State.ExitCode, seeLogs))
}

// Verify checks that what was started still runs, and goes on checking the changed containers for the settle time.
func (d *Driver) Verify(ctx context.Context, done []Work) map[string]error {
	done = slices.DeleteFunc(done, func(w Work) bool { return w.Kind != topology.KindContainer || d.Specs[w.Name].Job != nil })
	changed := slices.DeleteFunc(slices.Clone(done), func(w Work) bool {
		return !d.SettleAll && w.Action != engine.Replace && (w.Action != engine.Create || !d.SettleNew)
	})
	faults := d.deaths(ctx, done)
	if len(changed) == 0 || d.Settle == 0 {
		return faults
	}
	defer d.Env.Log.Start(fmt.Sprintf("wait until %d changed containers have stayed up for %s", len(changed), d.Settle))()
	err := engine.Poll(ctx, d.Settle, 250*time.Millisecond, func() (bool, error) {
		maps.Copy(faults, d.deaths(ctx, changed))
		return len(faults) > 0, nil
	})
	switch {
	case ctx.Err() != nil:
		return map[string]error{changed[0].ID: errInterrupted}
	case !errors.Is(err, engine.ErrTimeout): // here it is the time running out that means success
		return faults
	}
	dag.Each(len(changed), len(changed), func(i int) {
		// On a busy host, the last look may have begun long before the time was up.
		err := d.Death(ctx, d.currentID(changed[i]))
		if err == nil {
			err = d.awaitProbe(ctx, changed[i])
		}
		if err != nil {
			d.locked(func() { faults[changed[i].ID] = err })
		}
	})
	return faults
}

func (d *Driver) deaths(ctx context.Context, list []Work) map[string]error {
	faults := map[string]error{}
	if len(list) == 0 {
		return faults
	}
	var containers []api.Container
	err := engine.Retry(ctx, 6, nil, func() (err error) { containers, err = d.ownContainers(ctx); return err })
	if err != nil {
		return map[string]error{list[0].ID: err}
	}
	running := map[string]bool{}
	for _, c := range containers {
		running[c.ID] = c.Running()
	}
	for _, w := range list {
		if id := d.currentID(w); !running[id] {
			if err := d.Death(ctx, id); err != nil {
				faults[w.ID] = err
			}
		}
	}
	return faults
}

// examineSuspects probes once more the containers that have been failing, and marks those that still do for a restart.
func (d *Driver) examineSuspects(ctx context.Context) {
	if len(d.Suspects) == 0 {
		return
	}
	dag.Each(len(d.containers), 16, func(i int) {
		c := d.containers[i]
		if spec := d.Specs[c.Name()]; spec != nil && c.Running() && slices.Contains(d.Suspects, c.Name()) {
			if check := probe.New(d.Client, c.ID, spec); check != nil {
				if err := check.Run(ctx); err != nil && engine.FaultOf(err).Reason != "socket" && ctx.Err() == nil {
					d.locked(func() { d.Restart[c.Name()] = "unhealthy: " + err.Error() })
				}
			}
		}
	})
}
