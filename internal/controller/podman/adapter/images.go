package adapter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/distribution/reference"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// LoadImages gives Podman those of the kit's own images that it lacks.
func (a adapter) LoadImages(ctx context.Context, kit *backup.Kit, from *backup.Source) error {
	specs, err := store.Specs(kit.Generation.Graph)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		if known := kit.Images[spec.ImageID]; known == nil || known.Digest != "" {
			continue
		}
		image, err := a.Client.Image(ctx, spec.ImageID)
		if err == nil && image == nil {
			err = a.loadImage(ctx, from, spec.ImageID, spec.Image)
		}
		if err != nil {
			return fmt.Errorf("image %s: %w", spec.Image, err)
		}
	}
	return nil
}

// loadImage also gives the image its name, unless that means another image by now.
func (a adapter) loadImage(ctx context.Context, from *backup.Source, id, name string) error {
	snapshot := from.Images[id]
	if snapshot == "" {
		return engine.PermanentFault("image-missing", fmt.Errorf("the repository has no whole backup of it (%.12s)", id))
	}
	defer a.Env.Log.Start("load the image " + name)()
	reader, writer := io.Pipe()
	dumped := make(chan error, 1)
	go func() {
		err := restic.Here(from.Access, a.Env.Log, "").Dump(ctx, snapshot, backup.ImageFile, writer)
		dumped <- err
		writer.CloseWithError(err)
	}()
	err := a.Client.Load(ctx, reader)
	_, _ = io.Copy(io.Discard, reader) // so that restic's failure, if there is one, is its own
	if err = cmp.Or(<-dumped, err); err != nil {
		return err
	}
	if taken, err := a.Client.Image(ctx, name); err != nil || taken != nil {
		return err
	}
	parsed, _ := reference.Parse(name) // an id or a digest is no name to give
	if named, ok := parsed.(reference.Named); ok {
		if tagged, ok := reference.TagNameOnly(named).(reference.Tagged); ok {
			return a.Client.Tag(ctx, id, named.Name(), tagged.Tag())
		}
	}
	return nil
}

// Images describes the images of some containers. Only one that this site has pulled counts as coming from a registry:
// Podman gives a digest also to an image that was built here under a registry's name.
func (a adapter) Images(specs map[string]*topology.Container) map[string]*history.Image {
	journals, _ := history.AllOn(a.Env.Config, topology.Podman) // at worst, an image more is in the backup
	images := map[string]*history.Image{}
	for spec := range maps.Values(specs) {
		images[spec.ImageID] = new(history.Image)
		i := slices.IndexFunc(journals, func(j *history.Journal) bool {
			known := j.Images[spec.ImageID]
			return known != nil && known.Pulled != "" && known.Digest != ""
		})
		if i >= 0 {
			known := journals[i].Images[spec.ImageID]
			images[spec.ImageID] = &history.Image{Pulled: known.Pulled, Digest: known.Digest, Bytes: known.Bytes}
		}
	}
	return images
}
