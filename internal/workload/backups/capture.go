package backups

import (
	"context"
	"fmt"
	"os"
	"slices"

	"mothership/internal/backup"
	"mothership/internal/engine"
	"mothership/internal/files/mirror"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// cheap is the size up to which a shared folder is copied without reflinks, as for an update.
const cheap = 1_000_000_000

// A capture is one copy of some places, as they were at one moment.
type capture struct {
	*work
	id     string
	places []backup.Place
	sizes  map[string]mirror.Size
}

// measure begins the copy with an id.
func (w *work) measure(ctx context.Context, id string, places []history.Place) (*capture, error) {
	c := &capture{work: w, id: id, sizes: map[string]mirror.Size{}}
	for _, place := range places {
		size, err := w.copier.Renew(ctx, id, w.mounts[place.Source])
		if engine.FaultOf(err).Reason == copier.NoRoom { // the disk has no room even for a folder
			size, err = w.copier.Renew(ctx, "../tmp/"+id, w.mounts[place.Source])
			w.free = 0
		}
		if err != nil {
			return nil, err
		}
		if size.Special {
			continue
		}
		c.sizes[place.Source] = size
		c.places = append(c.places, backup.Place{Place: place, Files: size.Files - size.Folders, Bytes: size.Bytes, IsFile: size.Folders == 0})
	}
	return c, nil
}

// copied lists the mounts of the places that are not read live.
func (c *capture) copied() (mounts []copier.Mount) {
	for _, place := range c.places {
		if !place.Live {
			mounts = append(mounts, c.mounts[place.Source])
		}
	}
	return mounts
}

// needs is the room that the copy still takes. It leaves the app a twentieth of its data's size to write to.
func (c *capture) needs() int64 {
	var growth []backup.Place
	for _, place := range c.places {
		size := c.sizes[place.Source]
		if place.Bytes = size.Changed + size.Bytes/20; size.Reflinks {
			place.Bytes = 0
		}
		if !place.Live {
			growth = append(growth, place)
		}
	}
	return roomFor(growth)
}

// take copies the places while the app runs, and then what has changed while its writers are frozen.
func (c *capture) take(ctx context.Context) error {
	mounts := c.copied()
	if err := c.copier.KeepOnly(ctx, c.id, mounts); err != nil || len(mounts) == 0 {
		return err
	}
	var places []history.Place
	var bytes int64
	for _, mount := range mounts {
		if err := c.copier.Precopy(ctx, mount, c.sizes[mount.Source].Changed); err != nil {
			return err
		}
		places = append(places, mount.Place)
		bytes += c.sizes[mount.Source].Bytes
	}
	limit := freezeLimit(bytes)
	tooLong := fmt.Errorf("the app stood still for %.0f minutes, and the copy of its data did not end: check the disks of its data and of %s",
		limit.Minutes(), c.storeFolder)
	limited, cancel := context.WithTimeoutCause(ctx, limit, tooLong)
	defer cancel()
	if err := c.whileFrozen(limited, places, c.settle); err != nil {
		return err
	}
	for _, mount := range mounts {
		if err := c.copier.Seal(ctx, mount); err != nil {
			return err
		}
	}
	return nil
}

func (c *capture) settle(ctx context.Context) (err error) {
	for i, place := range c.places {
		if !place.Live && err == nil {
			c.places[i].Files, err = c.copier.Settle(ctx, c.mounts[place.Source])
		}
	}
	return err
}

// requireFilled refuses a place that is empty and should not be, and notes those that hold files.
func (c *capture) requireFilled(isDatabase func(string) bool) error {
	c.reply.Filled = nil
	for _, place := range c.places {
		switch {
		case place.Files > 0:
			c.reply.Filled = append(c.reply.Filled, place.Source)
		case slices.Contains(c.request.Filled, place.Source) || isDatabase(place.Source):
			return engine.FinalFault(backup.DataEmpty,
				fmt.Errorf("%s is empty, and should hold data, so nothing was backed up, and the earlier backups stay", place.Place))
		}
	}
	return nil
}

// requireOutside refuses a repository inside the data: a backup would hold itself, and a restore would rewind it.
func (c *capture) requireOutside(targets []backup.Target) error {
	for _, target := range targets {
		for _, place := range c.places {
			if folder, path := target.Access.Folder(), c.mounts[place.Source].Path; folder != "" && path != "" && topology.Within(folder, path) {
				return fmt.Errorf("the repository %s lies in %s, which the app writes to: move it, or mark that mount nobackup", folder, place.Place)
			}
		}
		if folder := target.Access.Folder(); folder != "" {
			if _, err := os.Stat(folder); err != nil {
				return err
			}
		}
	}
	return nil
}
