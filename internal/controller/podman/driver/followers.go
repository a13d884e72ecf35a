package driver

import (
	"context"
	"slices"
	"time"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// A follower restarts with another container: since it says `restart: true`, or since it shares that one's network stack.
// Podman ties a shared stack to one container by its id, and to one run of it. So a sharer is replaced with its owner, and
// restarted with it. It is stopped first, or its traffic would take the plain way out while a VPN shuts down.

// StartsEarly is `wait: started`.
func (d *Driver) StartsEarly(node, need engine.Node) bool {
	return node.Kind == topology.KindContainer && need.Kind == topology.KindContainer && slices.Contains(d.Specs[node.Name].NoWait, need.Name)
}

// leadersOf lists the containers that a container restarts with.
func leadersOf(spec *topology.Container) []string {
	if owner := spec.NetworkOwner(); owner != "" {
		return append([]string{owner}, spec.RestartWith...)
	}
	return spec.RestartWith
}

// findStaleFollowers notes each follower that has run for longer than a leader, as after a `podman restart` of that leader.
func (d *Driver) findStaleFollowers(ctx context.Context) {
	d.staleSince = map[string]string{}
	for name, follower := range d.live {
		for _, leaderName := range leadersOf(d.Specs[name]) {
			leader := d.live[leaderName]
			if leader != nil && d.Specs[leaderName].Job == nil && d.Specs[name].Job == nil && d.startedBefore(ctx, follower.State, leader.State) {
				d.staleSince[name] = leaderName
			}
		}
	}
}

// startedBefore reports whether two containers run, and the first has started earlier. Podman's list has only whole seconds.
func (d *Driver) startedBefore(ctx context.Context, first, second api.Container) bool {
	switch {
	case !first.Running() || !second.Running() || second.StartedAt > time.Now().Unix(): // after a clock was set back, no restart would help
		return false
	case first.StartedAt != second.StartedAt:
		return first.StartedAt < second.StartedAt
	}
	one, err := d.Client.Inspect(ctx, first.ID)
	if err != nil {
		return false
	}
	other, err := d.Client.Inspect(ctx, second.ID)
	return err == nil && one.State.StartedAt.Before(other.State.StartedAt)
}

// noteStart remembers that the plan starts a container anew. The engine compares a container before all that need it.
func (d *Driver) noteStart(name string, before *object, diff engine.Diff) {
	switch {
	case d.Specs[name].Job != nil:
		d.starts[name] = d.dueJobs[name] != "" && name != d.Launch
	case diff.Action == engine.Update:
		d.starts[name] = before.State.State != "paused"
	default:
		d.starts[name] = diff.Action == engine.Create || diff.Action == engine.Replace
	}
}

// diffFollower is for a container that runs, and has not changed.
func (d *Driver) diffFollower(name string) engine.Diff {
	for _, leader := range leadersOf(d.Specs[name]) {
		if d.starts[leader] || d.staleSince[name] == leader {
			return engine.UpdateFor(engine.Describe(engine.Interrupts, "it restarts with %s", leader))
		}
	}
	return engine.Diff{}
}

// losesNetworkOwner reports whether a container shares the network stack of a container that is gone, or is about to go.
func (d *Driver) losesNetworkOwner(spec *topology.Container, c api.Container) bool {
	owner := spec.NetworkOwner()
	return owner != "" && (d.isMadeAnew(owner) || c.Labels[label.NetworkOf] != d.live[owner].State.ID)
}

// networkOwnerID is the container that now stands for the owner of a network stack.
func (d *Driver) networkOwnerID(owner string) string {
	if s := d.swapOf(owner); s != nil {
		return s.newID
	}
	return d.live[owner].State.ID
}

func (d *Driver) sharersOf(id string, among []api.Container) []api.Container {
	return slices.DeleteFunc(slices.Clone(among), func(c api.Container) bool {
		return c.Labels[label.NetworkOf] != id || label.ContainerOwner(d.Key, c) != d.Record.Name
	})
}

func (d *Driver) stopSharers(ctx context.Context, owner api.Container) error {
	for _, sharer := range d.sharersOf(owner.ID, d.containers) {
		if err := d.stop(ctx, sharer); err != nil {
			return err
		}
	}
	return nil
}

// remove removes a container. Podman refuses that while another shares its network stack, so those of the topology go first.
func (d *Driver) remove(ctx context.Context, id string) error {
	if !d.sharesStacks {
		return d.Client.Remove(ctx, id)
	}
	d.removing.Lock()
	defer d.removing.Unlock()
	own, err := d.ownContainers(ctx)
	if err != nil {
		return err
	}
	for _, sharer := range d.sharersOf(id, own) {
		if err := d.Client.Remove(ctx, sharer.ID); err != nil {
			return err
		}
	}
	return d.Client.Remove(ctx, id)
}
