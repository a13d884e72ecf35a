// Package newer holds what the registries last said of the images that run. podman-controller asks them.
package newer

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
	"mothership/internal/workload/imagetag"
	"mothership/internal/workload/topology"
)

// An Image is one container's image, with what is newer.
type Image struct {
	Topology  string `json:"topology"`
	Module    string `json:"module,omitempty"`
	Container string `json:"container"`
	// Name and ID are the image's when the registry was asked. The answer holds only while they are the same.
	Name  string    `json:"image"`
	ID    string    `json:"id"`
	Asked time.Time `json:"asked,omitzero"`
	// Moved is the digest that the tag has now, if it is not the one that runs. Follows says that an update takes it by itself.
	Moved   string `json:"moved,omitempty"`
	Follows bool   `json:"follows,omitempty"`
	// Minor is the latest tag within the major version, and Major the latest beyond it.
	Minor string `json:"minor,omitempty"`
	Major string `json:"major,omitempty"`
	// Error says why the registry could not be asked this time. The rest is then the answer before.
	Error string `json:"error,omitempty"`
}

// IsOutdated reports whether there is anything newer.
func (i Image) IsOutdated() bool { return i.Moved != "" || i.Minor != "" || i.Major != "" }

// Offer is the tag of the newest image that is no major version, with its digest if the tag has only moved. It is "" if there is none.
func (i Image) Offer() string {
	if i.Minor == "" && i.Moved != "" {
		return imagetag.Split(i.Name).Tag + "@" + i.Moved
	}
	return i.Minor
}

func (i Image) String() string {
	var found []string
	if i.Minor != "" {
		found = append(found, i.Minor+" is out")
	} else if i.Moved != "" {
		found = append(found, "its tag has a newer image")
	}
	if i.Major != "" {
		found = append(found, i.Major+" is a new major version")
	}
	if found == nil {
		found = []string{"nothing newer is known"}
	}
	return fmt.Sprintf("%s runs %s, and %s", i.Container, imagetag.Split(i.Name).Tag, strings.Join(found, ", and "))
}

// A List is sorted by topology and container.
type List []Image

// Text prints one line for each image.
func (list List) Text(w io.Writer) {
	for _, i := range list {
		if i.Error != "" {
			fmt.Fprintf(w, "%s: %s. Its registry could not be asked: %s\n", i.Topology, i, i.Error)
		} else {
			fmt.Fprintf(w, "%s: %s\n", i.Topology, i)
		}
	}
	if len(list) == 0 {
		fmt.Fprintln(w, "No container has an image from a registry.")
	}
}

// Advice tells the owner of one topology's outdated images. file is the topology's, if it belongs to no module.
func (list List) Advice(file string) problem.Problem {
	first := list[0]
	var found, minors, majors []string
	for _, i := range list {
		found = append(found, i.String()+".")
		switch {
		case i.Minor != "" || i.Moved != "" && !i.Follows:
			minors = append(minors, "--image", i.Container)
		case i.Moved == "":
			majors = append(majors, "--image", i.Container+"="+i.Major)
		}
	}
	p := problem.Problem{Subject: first.Module, Kind: problem.NewerImage, Level: problem.Advice, Now: "Nothing was pulled."}
	switch {
	case first.Module == "":
		p.Subject, p.Next = first.Topology, problem.Command("container", "apply", file, "--pull")
		if slices.ContainsFunc(list, func(i Image) bool { return i.Minor+i.Major != "" }) {
			p.First = "Write the version that you want into " + file + "."
		}
	case minors != nil:
		p.Next = problem.Command(append([]string{"set", first.Module}, minors...)...)
	case len(majors) == 2*len(list):
		p.First = "A major version may change the app's data or settings. Read its release notes."
		p.Next = problem.Command(append([]string{"set", first.Module}, majors...)...)
	default:
		p.Now, p.Next = "The next update takes the moved tag.", problem.Command("update", first.Module)
	}
	p.What = p.Subject + ": " + strings.Join(found, " ")
	return p
}

func file(root site.Root) string { return root.State("newer-images.json") }

// Read returns the last answers. A damaged file counts as none, since the next check writes it anew.
func Read(root site.Root) (list List) {
	if _, err := files.ReadJSON(file(root), &list); err != nil {
		return nil
	}
	return list
}

// Save keeps the answers.
func (list List) Save(root site.Root) error {
	return (&files.StateFile{Path: file(root)}).Save(list)
}

// Outdated returns those of a topology's images that still run, and have something newer.
func (list List) Outdated(j *history.Journal) List {
	var own List
	for _, i := range list {
		if i.Topology == j.Name && j.Removed == nil && i.IsOutdated() {
			own = append(own, i)
		}
	}
	if own == nil {
		return nil
	}
	specs, _ := topology.SpecsOf[*topology.Container](j.CurrentGraph(), topology.KindContainer) // without them, nothing is known to run
	return slices.DeleteFunc(own, func(i Image) bool {
		spec := specs[i.Container]
		return spec == nil || spec.Image != i.Name || spec.ImageID != i.ID
	})
}
