package topology

import (
	"cmp"
	"maps"

	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/workload/imagetag"
)

// ImagesField is the field of a module that maps containers to the images that the owner has taken ahead of the release.
const ImagesField = "images"

// releasedLabel keeps the release's image of a container that runs the owner's.
const releasedLabel = "released:"

// A choice is an image that the owner has taken, and the image that the release named then.
// One that is written by hand is only an image's name, and has no release.
type choice struct{ image, release string }

func choiceOf(fields *jsondoc.Object, container string) choice {
	images := fields.Object(ImagesField)
	if entry := images.Object(container); entry != nil {
		return choice{entry.String("image"), entry.String("release")}
	}
	return choice{image: images.String(container)}
}

// holds reports whether the choice wins over the image that the release names now.
func (c choice) holds(release string) bool {
	taken, released := imagetag.Split(c.image), imagetag.Split(release)
	if taken.Repository != released.Repository || imagetag.IsLater(released.Tag, taken.Tag) {
		return false
	}
	namesSameTag := released.Tag == taken.Tag && released.Digest == ""
	return c.release == "" || c.release == release || namesSameTag || imagetag.IsLater(taken.Tag, released.Tag)
}

func releasedImage(g engine.Graph, container string, spec *Container) string {
	return cmp.Or(g.Labels[releasedLabel+container], spec.Image)
}

// TakeImage writes the owner's image for a container of the running graph into a module's fields.
func TakeImage(fields *jsondoc.Object, running engine.Graph, container string, spec *Container, image string) {
	jsondoc.Child(fields, ImagesField).Set(container, jsondoc.New("image", image, "release", releasedImage(running, container, spec)))
}

// WithoutLapsedImages removes the choices that the running release has ended, where they were made over a tag such as latest.
// If a later release named that tag again, such a choice would bring an old image back.
func WithoutLapsedImages(m module.Module, running engine.Graph) (module.Module, error) {
	specs, err := SpecsOf[*Container](running, KindContainer)
	if err != nil {
		return m, err
	}
	fields := m.Fields.Clone()
	for name, spec := range specs {
		c := choiceOf(fields, name)
		if c.release != "" && !imagetag.HasVersion(imagetag.Split(c.release).Tag) && !c.holds(releasedImage(running, name, spec)) {
			fields.Object(ImagesField).Delete(name)
		}
	}
	if jsondoc.Equal(fields, m.Fields) {
		return m, nil
	}
	return module.FromDoc(m.Name, module.Arrange(fields, m.Doc, nil))
}

// withTakenImages gives containers the owner's images, where these still hold.
func withTakenImages(g engine.Graph, m module.Module) (engine.Graph, error) {
	if m.Fields.Object(ImagesField).Len() == 0 {
		return g, nil
	}
	g.Labels = maps.Clone(g.Labels)
	return EditContainers(g, func(name string, spec *Container) {
		if c := choiceOf(m.Fields, name); c.holds(spec.Image) {
			g.Labels[releasedLabel+name], spec.Image = spec.Image, c.image
		}
	})
}
