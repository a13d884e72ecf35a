package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
)

// keptRepository holds the tags that protect the images of kept generations from 'podman image prune'.
const keptRepository = "localhost/mothership-kept"

func (t *Topology) keptTag(id string) string {
	return fmt.Sprintf("%.12s-%.8s", id, t.Key.Digest("kept", t.Record.Name))
}

func (t *Topology) noteImage(image *api.Image) *history.Image {
	known := cmp.Or(t.Journal.Images[image.ID], new(history.Image))
	t.Journal.Images[image.ID] = known
	known.Bytes = image.Bytes
	if i := slices.IndexFunc(image.Digests, func(digest string) bool { return !api.IsLocal(digest) }); i >= 0 {
		known.Digest = image.Digests[i]
	}
	return known
}

func imagesOf(g engine.Graph) (map[string]bool, error) {
	specs, err := store.Specs(g)
	ids := map[string]bool{}
	for _, spec := range specs {
		if spec.ImageID != "" {
			ids[spec.ImageID] = true
		}
	}
	return ids, err
}

// ProtectImages tags the images of the recorded graph, before its containers go.
func (t *Topology) ProtectImages(ctx context.Context) error {
	ids, err := imagesOf(t.Record.Graph)
	if err != nil {
		return err
	}
	for id := range ids {
		image, err := t.Client.Image(ctx, id)
		if err != nil {
			return err
		}
		if image == nil {
			continue
		}
		t.noteImage(image).Tagged = true
		if !slices.Contains(image.Names, keptRepository+":"+t.keptTag(id)) {
			if err := t.Client.Tag(ctx, id, keptRepository, t.keptTag(id)); err != nil {
				return err
			}
		}
	}
	return nil
}

// TidyImages takes our tag off the images that no kept graph uses, and removes those that only we brought in.
func (t *Topology) TidyImages(ctx context.Context) error {
	unused := maps.Clone(t.Journal.Images)
	for _, g := range t.KeptGraphs() {
		ids, err := imagesOf(g)
		if err != nil {
			return err
		}
		maps.DeleteFunc(unused, func(id string, _ *history.Image) bool { return ids[id] })
	}
	for id, known := range unused {
		if t.release(ctx, id, known) == nil { // an image that a container still uses is tried again the next time
			delete(t.Journal.Images, id)
		}
	}
	return nil
}

func (t *Topology) release(ctx context.Context, id string, known *history.Image) error {
	if known.Tagged {
		if err := t.Client.Untag(ctx, id, keptRepository, t.keptTag(id)); err != nil {
			return err
		}
		known.Tagged = false
	}
	if known.Pulled == "" {
		return nil
	}
	image, err := t.Client.Image(ctx, id)
	if image == nil {
		return err
	}
	for _, name := range image.Names {
		switch {
		case strings.HasPrefix(name, keptRepository+":"):
			return errors.New("another topology keeps it")
		case name != known.Pulled:
			return nil // someone has given it a name, and so wants it
		}
	}
	return t.Client.RemoveImage(ctx, id)
}
