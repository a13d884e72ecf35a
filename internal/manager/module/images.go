package module

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/internal/workload/imagetag"
	"mothership/internal/workload/newer"
	"mothership/internal/workload/topology"
)

func imageFlag() cli.Flag {
	return cli.Strings("image", "take the newer image of `CONTAINER` that is no major version; CONTAINER=TAG takes that tag")
}

// assignImages writes the images that --image asks for into a module's fields.
func assignImages(root site.Root, name string, fields *jsondoc.Object, asked []string) error {
	if len(asked) == 0 {
		return nil
	}
	j, err := history.OfModule(root, name)
	if err != nil {
		return err
	}
	if j == nil {
		return fmt.Errorf("%s has no containers", name)
	}
	specs, err := topology.SpecsOf[*topology.Container](j.CurrentGraph(), topology.KindContainer)
	if err != nil {
		return err
	}
	outdated := newer.Read(root).Outdated(j)
	for _, pair := range asked {
		given, tag, _ := strings.Cut(pair, "=")
		container, err := topology.ChooseContainer(j.Name, given, slices.Sorted(maps.Keys(specs)))
		if err != nil {
			return err
		}
		image, err := chooseImage(container, specs[container].Image, tag, outdated)
		if err != nil {
			return err
		}
		topology.TakeImage(fields, j.CurrentGraph(), container, specs[container], image)
	}
	return nil
}

// chooseImage names the image that takes the place of the running one. Without a tag, it is the one on offer.
func chooseImage(container, running, tag string, outdated newer.List) (string, error) {
	if tag == "" {
		i := slices.IndexFunc(outdated, func(i newer.Image) bool { return i.Container == container })
		if i < 0 {
			return "", fmt.Errorf("no newer image is known for %s: 'mothership podman images' asks its registry", container)
		}
		if tag = outdated[i].Offer(); tag == "" {
			return "", fmt.Errorf("%s: to take that, give --image %s=%s", outdated[i], container, outdated[i].Major)
		}
	}
	now := imagetag.Split(running)
	image := now.Repository + ":" + tag
	if _, err := reference.ParseNormalizedNamed(image); err != nil || imagetag.Split(image).Repository != now.Repository {
		return "", cli.Usagef("--image: %q is no tag; give only what follows the colon in an image's name", tag)
	}
	if imagetag.IsLater(now.Tag, imagetag.Split(image).Tag) {
		return "", fmt.Errorf("%s runs %s, and an earlier version may damage its data: 'mothership rollback' goes back with the data", container, now.Tag)
	}
	return image, nil
}
