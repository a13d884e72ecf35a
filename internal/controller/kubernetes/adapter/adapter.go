// Package adapter makes a Kubernetes cluster a runner.Runtime. The methods are documented there.
package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/backup"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/controller/kubernetes/helper"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A cluster is one topology's record, beside the cluster.
type cluster struct {
	helper.Crew
	lock *engine.Lock
}

// ClientOf returns the client of a topology that Open has opened.
func ClientOf(t *runner.Topology) *api.Client { return t.Runtime.(*cluster).Client }

// Open is the cluster's runner.Opener. It sends nothing, unless it has to wait for a job or to end a lease.
func Open(ctx context.Context, env local.Env, name string, mode runner.Mode) (_ *runner.Topology, err error) {
	c := new(cluster)
	if c.Client, err = api.Connect(env.Settings.Kubernetes); err != nil {
		return nil, err
	}
	if mode != runner.Look {
		if c.lock, err = store.Lock(ctx, env, name); err != nil {
			return nil, err
		}
	}
	if err := c.read(ctx, env, name, mode); err != nil {
		c.Close()
		return nil, err
	}
	return &runner.Topology{State: c.State, Runtime: c}, nil
}

func (c *cluster) read(ctx context.Context, env local.Env, name string, mode runner.Mode) error {
	state, err := store.ReadState(ctx, env, topology.Kubernetes, name, mode != runner.Look)
	c.State = &state
	switch {
	case err != nil:
		return err
	case c.Record.Exists() && c.Journal.Runtime != "" && c.Journal.Runtime != c.Address():
		return engine.PermanentFault(runner.OtherRuntime, fmt.Errorf("topology %q runs in the %s, and the settings name the %s: "+
			"name that one again. If it is gone for good, run 'mothership kubernetes remove %[1]s --force'", name, c.Journal.Runtime, c.Address()))
	case mode == runner.Look:
		return nil
	case mode == runner.Idle:
		err = c.awaitJobs(ctx)
	}
	return cmp.Or(err, c.EndLease(ctx))
}

// awaitJobs waits until no run of a scheduled job is under way. Each has its time limit.
func (c *cluster) awaitJobs(ctx context.Context) error {
	specs, err := store.Specs(c.Record.Graph)
	scheduled := map[string]bool{}
	for name, spec := range specs {
		if spec.IsScheduled() {
			scheduled[kube.Name(name)] = true
		}
	}
	if err != nil || len(scheduled) == 0 {
		return err
	}
	return engine.Poll(ctx, engine.NoLimit, time.Second, func() (bool, error) {
		jobs, err := c.Client.List(ctx, kube.Job)
		return !slices.ContainsFunc(jobs.Sorted(), func(job *api.Object) bool { return scheduled[job.Labels[kube.NameLabel]] && driver.IsActive(job) }), err
	})
}

func (c *cluster) Open(ctx context.Context, name string, mode runner.Mode) (*runner.Topology, error) {
	return Open(ctx, c.Env, name, mode)
}

func (c *cluster) Close() {
	c.lock.Release()
	c.lock = nil
}

func (c *cluster) IsLocal() bool   { return false }
func (c *cluster) Address() string { return "namespace " + c.Env.Settings.Kubernetes.Namespace }

// HoldRequests does nothing, since an Ingress cannot make a request wait.
func (c *cluster) HoldRequests(context.Context) {}

// Frozen and Freeze: Kubernetes cannot freeze a pod.
func (c *cluster) Frozen(context.Context) (string, error) { return "", nil }
func (c *cluster) Freeze(context.Context, string) error   { return errors.New("a pod has no pause") }

var noTrial = backup.Trial{Verdict: backup.NotProvable, Why: "a trial copy runs only on Podman, where it can be cut off from the real app"}

func (c *cluster) PrepareTrial(context.Context, engine.Graph) (runner.Trial, backup.Trial, error) {
	return runner.Trial{}, noTrial, nil
}

func (c *cluster) RunTrial(context.Context, runner.Trial) (runner.Outcome, error) {
	return runner.Outcome{Trial: noTrial}, nil
}
