package backups

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/distribution/reference"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/controller/podman/store"
	"mothership/internal/engine"
)

// ExportVerb is the hidden command of podman-controller that writes an image as an archive.
const ExportVerb = "export-image"

// saveImages backs up those of a kit's own images that the repository lacks. restic makes no snapshot of an export that fails.
func (w *work) saveImages(ctx context.Context, target backup.Target, kit backup.Kit) (saved backup.Saved) {
	self, err := os.Executable()
	saved.Images = map[string]string{}
	for _, id := range kit.OwnImages() {
		if target.Images[id] != "" || err != nil {
			continue
		}
		var summary restic.Summary
		done := w.Env.Log.Start(fmt.Sprintf("back up the image %.12s", id))
		summary, err = restic.Here(target.Access, w.Env.Log, "").Backup(ctx, restic.Backup{
			Host: target.Machine, Tags: backup.Entry{Subject: backup.ImageSubject, Images: []string{id}}.Tags(),
			Paths: []string{backup.ImageFile}, Command: []string{self, ExportVerb, id},
		})
		if done(); err == nil {
			saved.Images[id], saved.Added = summary.ID, saved.Added+summary.Added
		}
	}
	saved.Failure = backup.Failed(err)
	return saved
}

// loadImages gives Podman those of the kit's own images that it lacks.
func (w *work) loadImages(ctx context.Context) error {
	specs, err := store.Specs(w.request.Kit.Generation.Graph)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		if known := w.request.Kit.Images[spec.ImageID]; known == nil || known.Digest != "" {
			continue
		}
		image, err := w.Client.Image(ctx, spec.ImageID)
		if err == nil && image == nil {
			err = w.loadImage(ctx, spec.ImageID, spec.Image)
		}
		if err != nil {
			return fmt.Errorf("image %s: %w", spec.Image, err)
		}
	}
	return nil
}

// loadImage also gives the image its name, unless that means another image by now.
func (w *work) loadImage(ctx context.Context, id, name string) error {
	snapshot := w.request.From.Images[id]
	if snapshot == "" {
		return engine.PermanentFault("image-missing", fmt.Errorf("the repository has no whole backup of it (%.12s)", id))
	}
	defer w.Env.Log.Start("load the image " + name)()
	reader, writer := io.Pipe()
	dumped := make(chan error, 1)
	go func() {
		err := restic.Here(w.request.From.Access, w.Env.Log, "").Dump(ctx, snapshot, backup.ImageFile, writer)
		dumped <- err
		writer.CloseWithError(err)
	}()
	err := w.Client.Load(ctx, reader)
	_, _ = io.Copy(io.Discard, reader) // so that restic's failure, if there is one, is its own
	if err = cmp.Or(<-dumped, err); err != nil {
		return err
	}
	if taken, err := w.Client.Image(ctx, name); err != nil || taken != nil {
		return err
	}
	parsed, _ := reference.Parse(name) // an id or a digest is no name to give
	if named, ok := parsed.(reference.Named); ok {
		if tagged, ok := reference.TagNameOnly(named).(reference.Tagged); ok {
			return w.Client.Tag(ctx, id, named.Name(), tagged.Tag())
		}
	}
	return nil
}

// recallImages lets the journal know by which digests the kit's other images are pulled.
func (w *work) recallImages() {
	for id, image := range w.request.Kit.Images {
		if known := w.Journal.Images[id]; image.Digest != "" && (known == nil || known.Digest == "") {
			w.Journal.Images[id] = image
		}
	}
}
