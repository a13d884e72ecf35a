package backups

import (
	"context"
	"fmt"
	"os"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
)

// ExportVerb is the hidden command of a controller that writes an image as an archive.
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

// recallImages lets the journal know by which digests the kit's other images are pulled.
func (w *work) recallImages() {
	for id, image := range w.request.Kit.Images {
		if known := w.Journal.Images[id]; image.Digest != "" && (known == nil || known.Digest == "") {
			w.Journal.Images[id] = image
		}
	}
}
