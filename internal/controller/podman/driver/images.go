package driver

import (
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
			if d.Specs[name].ImageID = d.unchangedPin(name); image != nil {
				d.Specs[name].ImageID = image.ID
			}
		}
		return err
	})
}

// obtainImage returns the image for a new container: the pinned one, else the named one, which it pulls if need be.
func (d *Driver) obtainImage(ctx context.Context, spec *topology.Container) (image *api.Image, err error) {
	if image = d.images.byID(spec.ImageID); image == nil && spec.ImageID != "" {
		image, err = d.image(ctx, spec.ImageID, never)
	}
	if image == nil && err == nil {
		image, err = d.image(ctx, spec.Image, ifMissing)
	}
	if err == nil {
		spec.ImageID = image.ID
	}
	return image, err
}
