package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/probe"
	"mothership/internal/engine"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/topology"
)

// addressOf is where a container of the trial is reached.
func (t *trial) addressOf(name string) string {
	return t.addresses[cmp.Or(t.driver.Specs[name].NetworkOwner(), name)].String()
}

// bringUp starts each container once what it needs is ready, and lets them settle. It returns the one that failed, and why.
// A scheduled job is left out.
func (t *trial) bringUp(ctx context.Context, o *runner.Outcome) (failed string, cause, err error) {
	nodes, needs, err := t.driver.Graph().Sorted()
	if err != nil {
		return "", nil, err
	}
	for i, node := range nodes {
		if node.Kind != topology.KindContainer || t.driver.Specs[node.Name].IsScheduled() {
			continue
		}
		if failed, cause = t.awaitNeeds(ctx, node, nodes, needs[i]); cause != nil {
			return failed, cause, nil
		}
		spec, err := t.confined(ctx, node.Name, o)
		if err != nil {
			return "", nil, err
		}
		id, cause := t.Client.Create(ctx, spec)
		if cause == nil {
			t.ids[node.Name] = id
			cause = t.Client.Start(ctx, id)
		}
		if cause != nil {
			return node.Name, cause, nil
		}
	}
	failed, cause = t.settle(ctx)
	return failed, cause, nil
}

func (t *trial) awaitNeeds(ctx context.Context, node engine.Node, nodes []engine.Node, needs []int) (failed string, cause error) {
	for _, i := range needs {
		need := nodes[i]
		if need.Kind != topology.KindContainer || t.ids[need.Name] == "" || t.driver.StartsEarly(node, need) {
			continue
		}
		if err := t.await(ctx, need.Name); err != nil {
			return need.Name, err
		}
	}
	return "", nil
}

// settle waits until all are ready, watches them for the settle time, and probes them once more.
func (t *trial) settle(ctx context.Context) (failed string, cause error) {
	if failed, cause = t.firstFault(func(name string) error { return t.await(ctx, name) }); cause != nil {
		return failed, cause
	}
	_ = engine.Poll(ctx, t.Env.Settings.Podman.Settle.Duration, 250*time.Millisecond, func() (bool, error) { // running out of time is success
		failed, cause = t.firstFault(func(name string) error { return t.death(ctx, name) })
		return cause != nil, nil
	})
	if cause != nil {
		return failed, cause
	}
	return t.firstFault(func(name string) error { return cmp.Or(t.death(ctx, name), t.await(ctx, name)) })
}

func (t *trial) firstFault(check func(name string) error) (string, error) {
	for _, name := range slices.Sorted(maps.Keys(t.ids)) {
		if err := check(name); err != nil {
			return name, err
		}
	}
	return "", nil
}

func (t *trial) death(ctx context.Context, name string) error {
	data, err := t.Client.Inspect(ctx, t.ids[name])
	if err == nil && !data.State.Running && (t.driver.Specs[name].Job == nil || data.State.ExitCode != 0) {
		err = fmt.Errorf("it ended with status %d", data.State.ExitCode)
	}
	return err
}

// awaitJob waits for the end of a job.
func (t *trial) awaitJob(ctx context.Context, name string, timeout time.Duration) error {
	err := engine.Poll(ctx, timeout, time.Second, func() (bool, error) { return driver.HasEnded(ctx, t.Client, t.ids[name]), nil })
	if err != nil {
		return fmt.Errorf("the job has not ended: %w", err)
	}
	return t.death(ctx, name)
}

// await waits until a container passes its probe and listens on its route's port, or until a job has ended.
func (t *trial) await(ctx context.Context, name string) error {
	spec := t.driver.Specs[name]
	if spec.Job != nil {
		return t.awaitJob(ctx, name, spec.Job.Timeout)
	}
	if err := t.awaitHealth(ctx, name, spec); err != nil {
		return err
	}
	return t.awaitHealth(ctx, name, t.driver.Listener(name))
}

func (t *trial) awaitHealth(ctx context.Context, name string, spec *topology.Container) error {
	if spec == nil || spec.Health == nil {
		return nil
	}
	var miss error
	limit := t.driver.ReadyLimit(ctx, spec)
	err := engine.Poll(ctx, limit, time.Second, func() (bool, error) {
		if spec.HasHealthCommand() {
			miss = probe.New(t.Client, t.ids[name], spec).Run(ctx)
		} else {
			address := net.JoinHostPort(t.addressOf(name), fmt.Sprint(spec.Health.Port))
			_, miss = t.prober.Do(ctx, copier.Job{Probe: address, Path: spec.Health.Path}, nil, nil)
		}
		return miss == nil, t.death(ctx, name)
	})
	if errors.Is(err, engine.ErrTimeout) {
		return fmt.Errorf("it is not ready after %s: %w", limit, miss)
	}
	return err
}
