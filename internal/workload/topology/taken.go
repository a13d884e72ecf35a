package topology

import (
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/workload/imagetag"
)

// ImagesField is the field of a module that maps containers to the images that the owner has taken ahead of the release.
const ImagesField = "images"

// withTakenImages gives containers the owner's images. The release's own image wins once it is a later version, or another program.
func withTakenImages(g engine.Graph, m module.Module) (engine.Graph, error) {
	images := m.Fields.Object(ImagesField)
	if images.Len() == 0 {
		return g, nil
	}
	return EditContainers(g, func(name string, spec *Container) {
		image := images.String(name)
		taken, released := imagetag.Split(image), imagetag.Split(spec.Image)
		if taken.Repository == released.Repository && !imagetag.IsLater(released.Tag, taken.Tag) {
			spec.Image = image
		}
	})
}
