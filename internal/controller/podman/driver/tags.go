package driver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
)

// Follows reports whether a module's update takes a container's moved tag.
// Where there is data, a new image comes only with a new release or the container's consent.
func (d *Driver) Follows(name string) bool {
	holdsData := len(d.volumeSpecs) > 0 || len(d.Record.Volumes) > 0 || d.writesToHost
	return !holdsData || d.Specs[name].FollowTag || d.unchangedPin(name) == ""
}

// KeepImages pins the chosen containers to the images that they have, where the name is the same and the image is still there.
func (d *Driver) KeepImages(ctx context.Context, chosen func(name string) bool) error {
	for name, spec := range d.Specs {
		if pin := d.unchangedPin(name); pin != "" && chosen(name) {
			image, err := d.image(ctx, pin, never)
			if err != nil {
				return err
			}
			if image != nil {
				spec.ImageID = pin
			}
		}
	}
	return nil
}

// PullAll pulls the image of every container.
func (d *Driver) PullAll(ctx context.Context) error {
	return d.refreshImages(ctx, func(string) bool { return true }, 6, func(err error, _ []string) error { return err })
}

// FollowTags pulls the images whose moved tag a module's update takes, and pins the others.
// A registry that is down costs tonight's newer image, and not the update: that is returned as deferred.
// An image that is missing fails its own step.
func (d *Driver) FollowTags(ctx context.Context) (deferred []string, err error) {
	if err := d.KeepImages(ctx, func(name string) bool { return !d.Follows(name) }); err != nil {
		return nil, err
	}
	err = d.refreshImages(ctx, d.Follows, 2, func(err error, names []string) error {
		if d.unchangedPin(names[0]) != "" {
			d.locked(func() {
				deferred = append(deferred, fmt.Sprintf("%s: could not check for a newer image: %s", d.Record.Name, err))
			})
		}
		return nil
	})
	return deferred, err
}

// ImageDigests identifies the images that a module's update would use for a graph. moved says that one of them does not run yet.
func (t *Topology) ImageDigests(ctx context.Context, g engine.Graph) (digests string, moved bool, err error) {
	d, err := t.NewDriver(g)
	if err != nil {
		return "", false, err
	}
	err = d.refreshImages(ctx, d.Follows, 1, func(err error, _ []string) error {
		if engine.FaultOf(err).Class == engine.Permanent {
			return nil // that it is missing is worth knowing too
		}
		return err
	})
	if err == nil {
		err = d.chooseImages(ctx)
	}
	var ids []string
	for _, name := range slices.Sorted(maps.Keys(d.Specs)) {
		if d.Follows(name) {
			ids = append(ids, fmt.Sprintf("%s=%.12s", name, d.Specs[name].ImageID))
			moved = moved || d.Specs[name].ImageID != d.unchangedPin(name)
		}
	}
	return strings.Join(append([]string{"images:"}, ids...), " "), moved, err // holds on record compare this text
}

// refreshImages pulls the images of the chosen containers, and passes each failure to failed.
func (d *Driver) refreshImages(ctx context.Context, chosen func(name string) bool, tries int, failed func(err error, names []string) error) error {
	wanted := func(name string) bool { return chosen(name) && !api.IsLocal(d.Specs[name].Image) }
	return d.forEachImage(wanted, func(reference string, names []string) error {
		present, err := d.image(ctx, reference, never)
		if err != nil || builtHere(present) {
			return err
		}
		err = engine.Retry(ctx, tries, nil, func() error {
			_, err := d.image(ctx, reference, always)
			return err
		})
		if err != nil {
			return failed(err, names)
		}
		return nil
	})
}

// builtHere reports whether an image has only local names, as one has that a short name finds.
func builtHere(image *api.Image) bool {
	return image != nil && len(image.Names) > 0 && !slices.ContainsFunc(image.Names, func(name string) bool { return !api.IsLocal(name) })
}
