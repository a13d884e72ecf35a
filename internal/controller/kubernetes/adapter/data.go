package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"mothership/internal/backup"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/controller/kubernetes/driver"
	"mothership/internal/controller/kubernetes/helper"
	"mothership/internal/engine"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

func (c *cluster) Places(ctx context.Context, g engine.Graph) (places []history.Place, err error) {
	live, err := c.Client.List(ctx, kube.Claim, api.Pod)
	if err != nil {
		return nil, err
	}
	care := map[string]topology.Care{}
	for _, graph := range []engine.Graph{c.Record.Graph, g} { // a new mark counts at once
		written, err := store.Written(history.Generation{Graph: graph})
		if err != nil {
			return nil, err
		}
		for _, source := range slices.Concat(slices.Collect(maps.Values(written))...) {
			care[source] = topology.CareOf(graph, source)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(care)) {
		place := history.Place{Source: source, Care: topology.Untouched, Why: c.otherWriter(live, source)}
		switch {
		case live.Claim(source) == nil:
			continue
		case care[source] == topology.Untouched:
			place.Why = "it is marked as needing no snapshot"
		case place.Why == "":
			place.Care = topology.Own
		}
		places = append(places, place)
	}
	return places, nil
}

// otherWriter says which pod outside the topology writes to a volume, or returns "".
func (c *cluster) otherWriter(live api.Inventory, volume string) string {
	for _, object := range live.Sorted() {
		if object.Kind != api.Pod || object.Labels[kube.DataLabel] == kube.Name(c.Record.Name) {
			continue
		}
		pod := api.As[corev1.Pod](object.Raw)
		writes := func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == kube.Name(volume) && !v.PersistentVolumeClaim.ReadOnly
		}
		if !api.HasEnded(pod) && slices.ContainsFunc(pod.Spec.Volumes, writes) {
			return fmt.Sprintf("pod %s writes there too", pod.Name)
		}
	}
	return ""
}

func (c *cluster) Obstacles(ctx context.Context, _ engine.Graph, sources []string) (map[string]string, error) {
	live, err := c.Client.List(ctx, api.Pod)
	obstacles := map[string]string{}
	for _, source := range sources {
		if obstacles[source] = c.otherWriter(live, source); path.IsAbs(source) {
			obstacles[source] = "it is a folder of the host"
		}
	}
	return obstacles, err
}

func (c *cluster) Volumes(ctx context.Context) (map[string]time.Time, error) {
	live, err := c.Client.List(ctx, kube.Claim)
	return driver.Volumes(live), err
}

func (c *cluster) EnsureVolumes(ctx context.Context, g engine.Graph, names []string) error {
	live, err := c.Client.List(ctx, kube.Claim)
	if err != nil {
		return err
	}
	d, err := driver.New(ctx, c.State, c.Client, driver.Target{Graph: g, Live: live}, driver.Options{})
	if err != nil {
		return err
	}
	return d.MakeClaims(ctx, names)
}

// RemoveVolume waits until the claim has gone, so that the next try finds it new.
func (c *cluster) RemoveVolume(ctx context.Context, name string) error {
	return engine.Poll(ctx, 2*time.Minute, time.Second, func() (bool, error) {
		live, err := c.Client.List(ctx, kube.Claim, kube.Job)
		claim := live.Claim(name)
		if err != nil || claim == nil || driver.Owner(claim) != c.Record.Name {
			return true, err
		}
		return false, DeleteClaim(ctx, c.Client, claim, live)
	})
}

// DeleteClaim also deletes the Jobs of an inventory that have ended on the claim, since their pods would keep it.
func DeleteClaim(ctx context.Context, client *api.Client, claim *api.Object, live api.Inventory) (err error) {
	for _, object := range live {
		if object.Kind == kube.Job && !driver.IsActive(object) && slices.Contains(api.ClaimsOf(object), claim.Name) {
			err = errors.Join(err, client.Delete(ctx, object))
		}
	}
	return errors.Join(err, client.Delete(ctx, claim))
}

func (c *cluster) MakeStore(ctx context.Context) (string, error) {
	return c.StorePath(), c.Crew.MakeStore(ctx)
}

func (c *cluster) Mounts(ctx context.Context, _ string, places, _ []history.Place) (map[string]copier.Mount, error) {
	live, err := c.Client.List(ctx, kube.Claim)
	mounts := map[string]copier.Mount{}
	for _, place := range places {
		if live.Claim(place.Source) != nil {
			mounts[place.Source] = copier.Mount{Place: place, Path: helper.DataPath(place.Source)}
		}
	}
	return mounts, err
}

func (c *cluster) HoldsDatabase(source string) bool {
	specs, _ := store.Specs(c.Record.Graph) // it has been applied
	return slices.ContainsFunc(slices.Collect(maps.Values(specs)), func(spec *topology.Container) bool { return spec.DataVolume == source })
}

// PrepareRevival keeps a backup's release away from data that a later release has written.
func (c *cluster) PrepareRevival(ctx context.Context, kit *backup.Kit) error {
	specs, err := store.Specs(kit.Generation.Graph)
	live, problem := c.Client.List(ctx, kube.Deployment, kube.CronJob)
	if err = cmp.Or(err, problem); err != nil {
		return err
	}
	images := map[string]string{}
	for name, spec := range specs {
		images[kube.Name(name)] = cmp.Or(spec.ImageID, spec.Image)
	}
	for _, object := range live.Sorted() {
		if image := api.PodTemplate(object.Kind, object.Raw).Spec.Containers[0].Image; driver.Owner(object) == c.Record.Name && image != images[object.Name] {
			return fmt.Errorf("the cluster still runs it, with another release than this backup has (%s has %s), and nothing of it was changed. "+
				"To replace it by the backup, run 'mothership kubernetes remove %s', copy what you need from its claims, and purge them",
				object.Name, image, c.Record.Name)
		}
	}
	return nil
}
