package attempt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/docker/go-units"

	"mothership/internal/engine"
	"mothership/internal/files/mirror"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

const (
	// cheap is the size up to which a shared folder gets a snapshot without reflinks.
	cheap = 1_000_000_000
	// margin and roomPerFile cover folders, indexes and the file system's own records.
	margin      = 8 << 20
	roomPerFile = 600
)

// A copying is one copy on its way into the store.
type copying struct {
	*workbench
	history.Copy
	sizes map[string]mirror.Size
	// Fresh counts the files that no earlier copy has.
	fresh int64
}

// newCopy measures the places, and leaves out those that get no snapshot.
func (w *workbench) newCopy(ctx context.Context, places []history.Place) (*copying, error) {
	c := &copying{workbench: w, Copy: history.Copy{ID: history.NewCopyID(time.Now(), w.ids)}, sizes: map[string]mirror.Size{}}
	w.ids = append(w.ids, c.ID)
	w.Journal.Doomed = append(w.Journal.Doomed, c.ID)
	if err := w.Journal.Save(); err != nil {
		return nil, err
	}
	for _, place := range places {
		if place.Care == topology.Untouched {
			c.Missing = append(c.Missing, place)
		} else if _, exists := w.mounts[place.Source]; exists {
			c.Places = append(c.Places, place)
		}
	}
	return c, c.each(ctx, c.measure)
}

func (c *copying) measure(ctx context.Context, mount copier.Mount) (err error) {
	var base string
	if earlier := c.Journal.LatestWith(mount.Source); earlier != nil {
		base = earlier.ID
	}
	var limit int64
	if mount.Care == topology.Shared {
		limit = cheap
	}
	size, err := c.Measure(ctx, c.ID, base, mount, limit)
	c.sizes[mount.Source] = size
	switch {
	case err != nil:
		return err
	case size.Special:
		return c.leaveOut(ctx, mount, "it is a socket or a device")
	case limit > 0 && size.Bytes > limit && !size.Reflinks:
		return c.leaveOut(ctx, mount, "it is a shared folder of over 1 GB, on a disk without reflinks")
	}
	return nil
}

// each does a step for every place of the copy. A shared folder that fails is left out, and keeps no update waiting.
func (c *copying) each(ctx context.Context, step func(context.Context, copier.Mount) error) error {
	for _, place := range slices.Clone(c.Places) {
		mount := c.mounts[place.Source]
		mount.Place = place
		err := step(ctx, mount)
		if err != nil && place.Care == topology.Shared && ctx.Err() == nil {
			err = c.leaveOut(ctx, mount, "its copy failed ("+err.Error()+")")
		}
		if err != nil {
			return c.explain(err)
		}
	}
	return nil
}

// explain adds to the error of a full disk what to free.
func (c *copying) explain(err error) error {
	if engine.FaultOf(err).Reason != copier.NoRoom {
		return err
	}
	return fmt.Errorf("%w: free at least %s on the disk of %s", err, human(c.needs()), c.Journal.Store)
}

func human(bytes int64) string { return units.HumanSize(float64(bytes)) }

func (c *copying) leaveOut(ctx context.Context, mount copier.Mount, why string) error {
	c.Places = slices.DeleteFunc(c.Places, func(p history.Place) bool { return p.Source == mount.Source })
	c.Missing = append(c.Missing, history.Place{Source: mount.Source, Care: topology.Untouched, Why: why})
	return c.Discard(ctx, c.ID, mount)
}

// needs is the room for the snapshot, and for a rollback that has to set aside all the data that it restores.
func (c *copying) needs() int64 {
	need := int64(margin)
	for _, place := range c.Places {
		size := c.sizes[place.Source]
		need += 2 * size.Files * roomPerFile
		if size.Reflinks {
			continue
		}
		need += size.Changed
		if place.Care == topology.Own {
			need += size.Bytes
		}
	}
	return need
}

// checkRoom gives up the copy that spares the next backup some time, and then the shared folders, before it gives up the update.
func (c *copying) checkRoom(ctx context.Context) error {
	if c.needs() > c.free && slices.Contains(c.ids, history.StandingCopy) {
		state, err := c.Tidy(ctx, []string{history.StandingCopy, history.TrialCopy})
		if err != nil {
			return err
		}
		c.free = state.Free
	}
	for _, place := range slices.Clone(c.Places) {
		if place.Care == topology.Shared && c.needs() > c.free {
			if err := c.leaveOut(ctx, c.mounts[place.Source], "there was no room for its snapshot"); err != nil {
				return err
			}
		}
	}
	if len(c.Places) == 0 || c.needs() <= c.free {
		return nil
	}
	largest := slices.MaxFunc(c.Places, func(a, b history.Place) int { return cmp.Compare(c.sizes[a.Source].Bytes, c.sizes[b.Source].Bytes) })
	return engine.FinalFault(copier.NoRoom, fmt.Errorf("a snapshot and a rollback need %s on the disk of %s, which has %s free: free %s there "+
		"('mothership container history %s' lists what is kept), or mark %s (%s) with nosnapshot", human(c.needs()), c.Journal.Store,
		human(c.free), human(c.needs()-c.free), c.Record.Name, largest, human(c.sizes[largest.Source].Bytes)))
}

func (c *copying) precopy(ctx context.Context) error {
	return c.each(ctx, func(ctx context.Context, mount copier.Mount) error {
		return c.Precopy(ctx, mount, c.sizes[mount.Source].Changed)
	})
}

// finish completes the copy, while nothing writes, and adds it to the journal in memory.
func (c *copying) finish(ctx context.Context) error {
	c.At = time.Now()
	var added int64
	err := c.each(ctx, func(ctx context.Context, mount copier.Mount) error {
		files, bytes, err := c.Finish(ctx, mount)
		c.fresh, added = c.fresh+files, added+bytes
		return err
	})
	if err != nil {
		return err
	}
	if err := c.Flush(ctx); err != nil {
		return c.explain(err)
	}
	c.Journal.StoreBytes += added
	c.Journal.Add(c.Copy)
	return nil
}

// giveUp frees the room of a copy that failed.
func (c *copying) giveUp(ctx context.Context) {
	if ctx.Err() == nil && c.tidy(ctx) == nil {
		_ = c.Journal.Save() // at worst, the copy is deleted once more
	}
}
