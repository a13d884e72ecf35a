package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// An imageSet asks Podman about each image once in a pass, however many containers use it.
type imageSet struct {
	entries sync.Map // *imageEntry, by name or id
	ids     sync.Map // *api.Image, by id
}

type imageEntry struct {
	mu      sync.Mutex
	looked  bool
	image   *api.Image
	refusal error // why it cannot be pulled, ever
}

func (s *imageSet) byID(id string) *api.Image {
	found, _ := s.ids.Load(id)
	image, _ := found.(*api.Image)
	return image
}

// When to pull.
const (
	never = iota
	ifMissing
	always
)

// image finds an image, or returns nil if it is missing and may not be pulled.
func (d *Driver) image(ctx context.Context, reference string, pull int) (image *api.Image, err error) {
	found, _ := d.images.entries.LoadOrStore(reference, new(imageEntry))
	entry := found.(*imageEntry)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if !entry.looked && pull != always {
		if entry.image, err = d.Client.Image(ctx, reference); err != nil {
			return nil, err
		}
		entry.looked = true
	}
	if pull == always || pull == ifMissing && entry.image == nil {
		if err := d.pull(ctx, reference, entry); err != nil {
			return nil, err
		}
	}
	if entry.image != nil {
		d.images.ids.Store(entry.image.ID, entry.image)
	}
	return entry.image, nil
}

func (d *Driver) pull(ctx context.Context, reference string, entry *imageEntry) (err error) {
	if entry.refusal != nil {
		return entry.refusal
	}
	defer d.Env.Log.Start("pull " + reference)()
	before := entry.image
	if err = d.Client.Pull(ctx, reference); errors.Is(err, api.ErrShortName) && reference == topology.DefaultDatabaseImage {
		err = d.Client.Pull(ctx, "docker.io/library/"+reference)
	}
	if err != nil {
		if engine.FaultOf(err).Class == engine.Permanent {
			entry.refusal = err
		}
		return err
	}
	d.Env.Log.Infof("pulled %s", reference)
	if entry.image, err = d.Client.Image(ctx, reference); err == nil && entry.image == nil {
		err = fmt.Errorf("image %s is gone again after its pull", reference)
	}
	entry.looked = err == nil
	// An image with further names was there before the pull.
	if err == nil && (before == nil || before.ID != entry.image.ID) && len(entry.image.Names) <= 1 {
		d.locked(func() { d.noteImage(entry.image).Pulled = cmp.Or(append(entry.image.Names, reference)...) })
	}
	return err
}

// forEachImage calls do for the containers of each image, a few images at a time.
func (d *Driver) forEachImage(wanted func(name string) bool, do func(reference string, names []string) error) error {
	users := map[string][]string{}
	for name, spec := range d.Specs {
		if wanted(name) {
			users[spec.Image] = append(users[spec.Image], name)
		}
	}
	var group errgroup.Group
	group.SetLimit(8)
	for reference, names := range users {
		group.Go(func() error { return do(reference, names) })
	}
	return group.Wait()
}

// unchangedPin is the image that a container was applied with, if its name is still the same.
func (d *Driver) unchangedPin(name string) string {
	if previous := d.previous[name]; previous != nil && previous.Image == d.Specs[name].Image {
		return previous.ImageID
	}
	return ""
}

// chooseImages pins each container that is not pinned to what its image's name means now.
// One whose name means nothing keeps the image that it has, or is left for Check to pull.
func (d *Driver) chooseImages(ctx context.Context) error {
	return d.forEachImage(func(name string) bool { return d.Specs[name].ImageID == "" }, func(reference string, names []string) error {
		image, err := d.image(ctx, reference, never)
		for _, name := range names {
			d.Specs[name].ImageID = d.unchangedPin(name)
			if image != nil {
				d.Specs[name].ImageID = image.ID
			}
		}
		return err
	})
}

// obtainImage returns the image for a new container, which it pulls if need be.
// A pinned image is never replaced by what its tag means now.
func (d *Driver) obtainImage(ctx context.Context, spec *topology.Container) (image *api.Image, err error) {
	pinned := spec.ImageID
	if pinned == "" {
		if image, err = d.image(ctx, spec.Image, ifMissing); err == nil {
			spec.ImageID = image.ID
		}
		return image, err
	}
	if image = d.images.byID(pinned); image != nil {
		return image, nil
	}
	if image, err = d.image(ctx, pinned, never); image != nil || err != nil {
		return image, err
	}
	source := spec.Image
	d.locked(func() {
		if known := d.Journal.Images[pinned]; known != nil {
			source = cmp.Or(known.Digest, source)
		}
	})
	if image, err = d.image(ctx, source, ifMissing); err == nil && image.ID != pinned {
		return nil, engine.PermanentFault("image-missing", fmt.Errorf("its image %.12s is gone, and %s is another image now", pinned, spec.Image))
	}
	return image, err
}
