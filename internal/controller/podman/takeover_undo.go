package podman

import (
	"context"
	"errors"
	"slices"
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
)

// undoKilled gives Compose's containers their places again, after a takeover that was killed. No record knows them, so they would
// stay beside their successors, with a restart policy and the same data. Only they may know which volumes without a name are theirs.
func (o *takeover) undoKilled(ctx context.Context) error {
	all, err := o.Client.Containers(ctx)
	displaced := o.displaced(all)
	if err != nil || len(displaced) == 0 || o.Record.Exists() {
		return err
	}
	served, err := o.removeSuccessors(ctx, displaced)
	if err != nil {
		return err
	}
	for name, id := range displaced {
		err = errors.Join(err, o.Client.Rename(ctx, id, name))
	}
	for _, name := range served {
		err = errors.Join(err, o.Client.Start(ctx, displaced[name]))
	}
	return err
}

// displaced maps names to the ids of the project's containers that have been renamed to make way. A job's successor is left to end.
func (o *takeover) displaced(all []api.Container) map[string]string {
	ids := map[string]string{}
	for _, c := range all {
		name, isRenamed := strings.CutSuffix(c.Name(), label.Outgoing+c.ID[:8])
		spec := o.containers[name]
		if isRenamed && spec != nil && spec.Job == nil && c.Labels[projectLabel] == o.needs.Project && label.ContainerOwner(o.Key, c) == "" {
			ids[name] = c.ID
		}
	}
	return ids
}

// removeSuccessors returns the names of those that ran. A container that shares a network stack has to go before its owner.
func (o *takeover) removeSuccessors(ctx context.Context, displaced map[string]string) (served []string, err error) {
	own, err := o.Own(ctx)
	successors := slices.DeleteFunc(slices.Clone(own), func(c api.Container) bool { return displaced[c.Labels[label.Name]] == "" })
	sharers := slices.DeleteFunc(own, func(c api.Container) bool {
		return !slices.ContainsFunc(successors, func(owner api.Container) bool { return owner.ID == c.Labels[label.NetworkOf] })
	})
	for _, c := range slices.Concat(sharers, successors) {
		err = errors.Join(err, o.Client.Remove(ctx, c.ID))
	}
	for _, c := range successors {
		if c.Running() {
			served = append(served, c.Labels[label.Name])
		}
	}
	return served, err
}
