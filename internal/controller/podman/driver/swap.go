package driver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/engine/dag"
	"mothership/internal/workload/topology"
)

// changes is what the steps of a pass have done to containers.
type changes struct {
	// outgoing are the containers that the plan replaces or deletes.
	outgoing []Work
	swaps    map[string]*swap
	stopping sync.Map // a mutex for each container, by its id
	// disturbed says that a container was stopped to make way for another.
	disturbed bool
	// unready marks the containers that have a step, until they are ready.
	unready  map[string]bool
	heldDown sync.Once
	// removing lets one step at a time remove containers that share network stacks.
	removing sync.Mutex
	// succeeded marks the jobs that have run to a good end.
	succeeded map[string]bool
}

// Touched reports whether the pass has made or stopped any container.
func (c *changes) Touched() bool { return len(c.swaps) > 0 || c.disturbed }

// A swap is a new container taking the place of an old one, or of none. It says how far that has got,
// so that a step can be tried again, and undone. The old one is only stopped and renamed until all has gone well.
type swap struct {
	old     *object
	newID   string
	vetted  bool // the new one's data has been checked
	inPlace bool // the new one has the name
	carried map[string]string
	// dataVolume and major say which PostgreSQL is about to run on which volume.
	dataVolume string
	major      int
	mounts     []topology.Mount
}

func (d *Driver) doContainer(ctx context.Context, w Work) error {
	if w.Action == engine.Update && d.swapOf(w.Name) == nil {
		if err := d.revive(ctx, w.Name, w.Live.State); !api.IsMissing(err) {
			return err
		}
	}
	if w.Action == engine.Update { // it was removed in the meantime
		w.Live = nil
	}
	id, err := d.putInPlace(ctx, w)
	if err != nil {
		return err
	}
	return d.start(ctx, w.Name, id)
}

// putInPlace makes the new container, stops the old one, and gives the new one the name. It returns the new one's id.
func (d *Driver) putInPlace(ctx context.Context, w Work) (id string, err error) {
	spec := d.Specs[w.Name]
	if err := d.ensureSecrets(ctx, spec); err != nil {
		return "", err
	}
	d.locked(func() { d.swaps[w.Name] = cmp.Or(d.swaps[w.Name], &swap{old: w.Live}) })
	s := d.swapOf(w.Name)
	if err := d.create(ctx, w, spec, s); err != nil {
		return "", err
	}
	if s.old != nil && !s.inPlace {
		old := s.old.State
		if err := d.stop(ctx, old); err != nil {
			return "", err
		}
		if err := d.Client.Rename(ctx, old.ID, w.Name+label.Outgoing+old.ID[:8]); err != nil && !api.IsMissing(err) {
			return "", err
		}
		if err := d.Client.Rename(ctx, s.newID, w.Name); err != nil {
			return "", err
		}
	}
	s.inPlace = true
	return s.newID, nil
}

func (d *Driver) swapOf(name string) (s *swap) {
	d.locked(func() { s = d.swaps[name] })
	return s
}

// create makes the new container while the old one still serves.
func (d *Driver) create(ctx context.Context, w Work, spec *topology.Container, s *swap) error {
	if s.vetted {
		return nil
	}
	image, err := d.obtainImage(ctx, spec)
	if err != nil {
		return err
	}
	if s.newID == "" {
		if s.mounts, err = d.mounts(ctx, w, spec, image); err != nil {
			return err
		}
		generator := d.generator(w.Name, spec, image, s.mounts)
		d.connect(generator, w.Name)
		if s.old != nil {
			generator.Name += label.Incoming + strings.ToLower(rand.Text()[:8])
		}
		if s.newID, err = d.Client.Create(ctx, generator); err != nil {
			return err
		}
	}
	err = d.confirmVolumes(ctx, s.newID, s.mounts)
	if err == nil && spec.Postgres {
		s.dataVolume, s.major = volumeAt(s.mounts, dataDirectory(spec, image)), imageMajor(spec.Image, image)
		err = d.checkStoredMajor(ctx, s.newID, spec, image, s.dataVolume)
	}
	if s.vetted = err == nil; !s.vetted && d.Client.Remove(ctx, s.newID) == nil {
		s.newID = "" // left in place, it would be started by the next pass
	}
	return err
}

func (d *Driver) revive(ctx context.Context, name string, c api.Container) error {
	if err := d.ensureSecrets(ctx, d.Specs[name]); err != nil {
		return err
	}
	if c.State == "paused" {
		return d.Client.Unpause(ctx, c.ID)
	}
	d.holdFor(ctx, c)
	if c.Running() || c.State == "stopping" {
		if err := d.stop(ctx, c); err != nil {
			return err
		}
	}
	if err := d.pinAddresses(ctx, name, c); err != nil {
		return err
	}
	return d.start(ctx, name, c.ID)
}

// stop lets one step at a time stop a container. Podman answers a second call once the process has ended, before its
// ports are taken down, and that would then take the firewall rules of the ports' next holder along.
func (d *Driver) stop(ctx context.Context, c api.Container) error {
	if err := d.stopSharers(ctx, c); err != nil {
		return err
	}
	turn, _ := d.stopping.LoadOrStore(c.ID, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	return d.stopAll(ctx, []api.Container{c})
}

// start first stops what is on its way out and in the way: the holder of one of its ports or addresses,
// and an earlier self under another name, which would write to the same volume.
func (d *Driver) start(ctx context.Context, name, id string) error {
	spec := d.Specs[name]
	for _, w := range d.outgoing {
		other := w.Live.State
		inTheWay := slices.ContainsFunc(spec.Ports, func(port topology.Port) bool { return publishes(other, port) })
		inTheWay = inTheWay || d.holdsAddressOf(other.Labels[label.Name], spec)
		if was := d.previous[other.Labels[label.Name]]; was != nil && (w.Action == engine.Delete || spec.Postgres && was.Postgres) {
			written := append(was.Volumes(), was.WrittenFolders()...)
			inTheWay = inTheWay || slices.ContainsFunc(append(spec.Volumes(), spec.WrittenFolders()...), func(place string) bool { return slices.Contains(written, place) })
		}
		if inTheWay || w.Action == engine.Delete && d.Specs[other.Labels[label.Name]] == spec {
			d.locked(func() { d.disturbed = true })
			if err := d.stop(ctx, other); err != nil {
				return err
			}
		}
	}
	if err := d.checkLinks(spec); err != nil {
		return err
	}
	d.heldDown.Do(func() {
		if err := d.holdDown(ctx); err != nil {
			d.Env.Log.For(d.Record.Name).Warnf("cannot make requests wait: %s", err)
		}
	})
	return d.startAtFreeAddress(ctx, name, id)
}

// currentID is the container that now stands for a node.
func (d *Driver) currentID(w Work) string {
	if s := d.swapOf(w.Name); s != nil {
		return s.newID
	}
	return w.Live.State.ID
}

// forEachSwap calls do side by side, and gathers the errors.
func (d *Driver) forEachSwap(do func(name string, s *swap) error) error {
	var names []string
	d.locked(func() { names = slices.Sorted(maps.Keys(d.swaps)) })
	problems := make([]error, len(names))
	dag.Each(len(names), 8, func(i int) { problems[i] = do(names[i], d.swapOf(names[i])) })
	return errors.Join(problems...)
}

// discardOld removes the containers that have been replaced, and new ones that never got their place.
func (d *Driver) discardOld(ctx context.Context) error {
	return d.forEachSwap(func(_ string, s *swap) error {
		switch {
		case s.old != nil && s.inPlace:
			return d.remove(ctx, s.old.State.ID)
		case s.old != nil && s.newID != "":
			return d.remove(ctx, s.newID)
		}
		return nil
	})
}

// PutBack removes the new containers and gives the old ones their names again. It starts only those that were
// being adopted, which no graph describes.
func (d *Driver) PutBack(ctx context.Context) error {
	removed := d.forEachSwap(func(name string, s *swap) error {
		if s.newID == "" {
			return nil
		}
		d.holdForName(ctx, name, true)
		return d.remove(ctx, s.newID)
	})
	renamed := d.forEachSwap(func(name string, s *swap) error {
		if s.old == nil || s.newID == "" {
			return nil
		}
		return api.UnlessMissing(d.Client.Rename(ctx, s.old.State.ID, name))
	})
	return errors.Join(removed, renamed, d.startAdopted(ctx))
}

// startAdopted also starts a container that never got a successor: it may have been stopped for a job, or to free a port.
func (d *Driver) startAdopted(ctx context.Context) (err error) {
	for _, w := range d.outgoing {
		isAdopted := w.Action != engine.Delete && (w.Live.Owner == "" || d.previous[w.Name] == nil)
		if isAdopted && w.Live.State.Running() && d.Touched() {
			err = errors.Join(err, api.UnlessMissing(d.Client.Start(ctx, w.Live.State.ID)))
		}
	}
	return err
}
