package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/containers/podman/v5/pkg/specgen"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// EndLease lets the containers go on that a backup has frozen or stopped.
// Whoever holds the topology's lock and finds a lease knows that the backup is over, or dead.
func (t *Topology) EndLease(ctx context.Context) error {
	lease := t.Journal.Lease
	if lease == nil {
		return nil
	}
	var stuck error
	for _, id := range lease.Containers {
		data, err := t.Client.Inspect(ctx, id)
		switch {
		case err != nil:
		case data.State.Paused:
			err = t.Client.Unpause(ctx, id)
		case lease.Stopped && !data.State.Running && t.Client.Start(ctx, id) != nil:
			t.Env.Log.For(t.Record.Name).Warnf("%s does not start after the backup, and is left to the watcher", data.Name)
		}
		if err != nil && !api.IsMissing(err) {
			stuck = errors.Join(stuck, err)
		}
	}
	if stuck != nil {
		return fmt.Errorf("a container that a backup has frozen cannot go on: %w", stuck)
	}
	t.Journal.Lease = nil
	if err := t.Journal.Save(); err != nil { // a full disk must not keep it from being healed
		t.Env.Log.For(t.Record.Name).Warnf("%s", err)
	}
	return nil
}

// OtherWriter says who else writes to a source, or returns "". It follows Places.
func (d *Driver) OtherWriter(ctx context.Context, source string) (string, error) {
	others, err := d.writtenByOthers()
	for _, theirs := range slices.Sorted(maps.Keys(others)) {
		if topology.Within(source, theirs) || topology.Within(theirs, source) {
			return "topology " + others[theirs], nil
		}
	}
	if err != nil || d.volumes[source] == nil {
		return "", err
	}
	foreign, err := d.foreignWriter(ctx, source)
	if foreign != "" {
		return "container " + foreign, nil
	}
	return "", err
}

// HoldsDatabase reports whether a database keeps its files in a source.
func (d *Driver) HoldsDatabase(source string) bool {
	for name, spec := range d.Specs {
		if spec.Postgres && slices.Contains(slices.Collect(maps.Values(d.Record.Containers[name].Carried)), source) {
			return true
		}
	}
	return d.holdsDatabase(source)
}

// SecretValues returns the content of each of the graph's secrets, by its digest.
func (d *Driver) SecretValues(ctx context.Context) (map[string][]byte, error) {
	return d.PinnedSecrets(ctx, d.Specs, d.secrets.contents, d.SecretValue)
}

// PutSecrets gives Podman the secrets of SecretValues.
func (t *Topology) PutSecrets(ctx context.Context, values map[string][]byte) error {
	for digest, content := range values {
		if err := t.Client.CreateSecret(ctx, store.SecretName(digest), string(content), label.Of(t.Key, t.Record.Name)); err != nil {
			return err
		}
	}
	return nil
}

// ImageOf returns the image of one of the graph's containers, which it pulls if need be.
func (d *Driver) ImageOf(ctx context.Context, name string) (*api.Image, error) {
	return d.obtainImage(ctx, d.Specs[name])
}

// Generator is Podman's form of a container with some spec, without the labels that make it the topology's.
// carried has the volumes of its image's own data paths, and secrets names the Podman secret of a digest.
func (d *Driver) Generator(spec *topology.Container, image *api.Image, carried map[string]string, secrets func(string) string) *specgen.SpecGenerator {
	mounts := declaredMounts(spec, image)
	for at, volume := range carried {
		if !spec.Covers(at) && !slices.ContainsFunc(mounts, func(m topology.Mount) bool { return m.Path == at }) {
			mounts = append(mounts, topology.Mount{Volume: volume, Path: at})
		}
	}
	s := d.generator("", spec, image, mounts)
	s.Labels = map[string]string{label.Trial: d.Key.Digest("site")}
	renamed := map[string]string{}
	for use := range secret.Uses(spec) {
		renamed[secretName(use.Value)] = secrets(use.Digest)
	}
	for variable, name := range s.EnvSecrets {
		s.EnvSecrets[variable] = renamed[name]
	}
	for i, file := range s.Secrets {
		s.Secrets[i].Source = renamed[file.Source]
	}
	return s
}
