package plan

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"mothership/internal/component/control"
	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

const (
	podmanController  = "podman-controller"
	proxmoxController = "proxmox-controller"
)

// A gatherer asks the sources of one plan.
type gatherer struct {
	env     local.Env
	site    site.Site
	timeout time.Duration
}

// Gather asks all systems side by side. Each has timeout to answer.
func Gather(ctx context.Context, env local.Env, s site.Site, timeout time.Duration) *Plan {
	g := gatherer{env, s, timeout}
	var (
		network, guests, people Area
		containers              Area
		stopped                 map[string]bool
		run                     runPreview
		modules                 []*moduleSurvey
		unread                  Area
		sources                 sync.WaitGroup
	)
	sources.Go(func() { network = g.network(ctx) })
	sources.Go(func() { guests = g.reconcile(ctx, Guests, proxmoxController) })
	sources.Go(func() { people = g.reconcile(ctx, People, "identity-manager") })
	sources.Go(func() { containers, stopped = g.containers(ctx) })
	sources.Go(func() { run.err = g.ask(ctx, &run, "update-tappaas", "run", "--dry-run") })
	sources.Go(func() { modules, unread = g.modules(ctx) })
	sources.Wait()

	parts := slices.Concat(g.repositories(run), []Area{unread, containers, network, guests, people})
	releases := run.byModule()
	for _, m := range modules {
		parts = append(parts, m.parts(releases[m.Name], stopped[m.Name])...)
	}
	return merge(parts)
}

// limit gives one source its time.
func (g gatherer) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, g.timeout, fmt.Errorf("no answer within %s", g.timeout))
}

func (g gatherer) ask(ctx context.Context, reply any, component string, args ...string) error {
	ctx, cancel := g.limit(ctx)
	defer cancel()
	err := control.Ask(ctx, g.env, reply, component, args...)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// reconcile is the preview of a component that has one graph. Where there is nothing to compare, its answer is no engine.Result.
func (g gatherer) reconcile(ctx context.Context, name AreaName, component string) Area {
	var result engine.Result
	if control.Has(component) {
		if err := g.ask(ctx, &result, component, "reconcile"); err != nil {
			return failed(name, "", err)
		}
	}
	if result.Version == 0 || result.Skipped {
		return Area{Name: name, State: Absent}
	}
	part := Area{Name: name}
	part.addResult("", result)
	return part
}

func (g gatherer) network(ctx context.Context) Area {
	var report struct {
		Planes []struct {
			Error string `json:"error"`
			engine.Result
		} `json:"planes"`
	}
	if control.Has("network-manager") {
		if err := g.ask(ctx, &report, "network-manager", "reconcile"); err != nil {
			return failed(Network, "", err)
		}
	}
	part := Area{Name: Network, State: Absent}
	for _, plane := range report.Planes {
		if plane.Error != "" {
			part.Errors = append(part.Errors, about(plane.Graph, plane.Error))
		}
		if !plane.Skipped {
			part.State = InSync
			part.addResult(plane.Graph, plane.Result)
		}
	}
	return part
}

// containers covers the topologies that were applied from files. stopped marks the modules that the owner has stopped.
func (g gatherer) containers(ctx context.Context) (part Area, stopped map[string]bool) {
	part, stopped = Area{Name: Containers, State: Absent}, map[string]bool{}
	var topologies []observe.TopologyDrift
	for _, on := range topology.Runtimes {
		var list []observe.TopologyDrift
		if !on.IsInUse(g.env.Config) {
			continue
		}
		if err := g.ask(ctx, &list, on.Controller(), "drift"); err != nil {
			part.Errors = append(part.Errors, about(on.Title(), err.Error()))
		}
		topologies = append(topologies, list...)
	}
	for _, t := range topologies {
		part.State = InSync
		part.addResult(t.Topology, engine.Result{Steps: t.Steps})
		if t.Error != "" {
			part.Errors = append(part.Errors, about(t.Topology, t.Error))
		}
		if t.Stopped != nil {
			stopped[t.Module] = true
			part.Notes = append(part.Notes, about(t.Topology, t.Stopped.String()))
		}
	}
	return part, stopped
}
