package podmansim

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/containers/podman/v5/pkg/domain/entities/types"
	"github.com/containers/podman/v5/pkg/inspect"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

type image struct {
	id     string
	names  []string
	config oci.ImageConfig
	// files are the paths in its archive, and size their bytes.
	files   []string
	size    int64
	onStart Behaviour
	// life stands for $DIE_AFTER once the image is broken.
	life string
}

func (p *podman) image(reference string) *image {
	for _, i := range p.images {
		if i.id == reference || slices.Contains(i.names, reference) {
			return i
		}
	}
	return nil
}

func repositoryOf(name string) string {
	if i := strings.LastIndex(name, ":"); i > strings.LastIndex(name, "/") {
		return name[:i]
	}
	return name
}

// digests has one name for each repository, as in Podman, also for an image that no registry has.
func (i *image) digests() (digests []string) {
	for _, name := range i.names {
		digests = append(digests, fmt.Sprintf("%s@sha256:%x", repositoryOf(name), sha256.Sum256([]byte(i.id))))
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

func (i *image) untag(name string) {
	i.names = slices.DeleteFunc(slices.Clone(i.names), func(other string) bool { return other == name })
}

// tag takes a name from the image that has it.
func (p *podman) tag(i *image, name string) {
	if old := p.image(name); old != nil {
		old.untag(name)
	}
	i.names = append(slices.Clone(i.names), name)
}

func (p *podman) imageRoutes() map[string]handler {
	on := func(handle func(i *image, name string) (int, any)) handler {
		return func(r *http.Request) (int, any) {
			if i := p.image(r.PathValue("name")); i != nil {
				return handle(i, r.FormValue("repo")+":"+r.FormValue("tag"))
			}
			return missing("image", r.PathValue("name"))
		}
	}
	return map[string]handler{
		"GET /images/json": p.listImages,
		"GET /images/{name}/json": on(func(i *image, _ string) (int, any) {
			data := &inspect.ImageData{ID: i.id, RepoTags: i.names, RepoDigests: i.digests(), Size: i.size, Config: &i.config}
			return http.StatusOK, types.ImageInspectReport{ImageData: data}
		}),
		"POST /images/{name}/tag": on(func(i *image, name string) (int, any) {
			p.tag(i, name)
			return http.StatusCreated, nil
		}),
		"POST /images/{name}/untag": on(func(i *image, name string) (int, any) {
			if !slices.Contains(i.names, name) {
				return http.StatusNotFound, fmt.Errorf("%s: tag not known", name)
			}
			i.untag(name)
			return http.StatusCreated, nil
		}),
		// It has no registry. As in Podman, the refusal comes inside a successful reply.
		"POST /images/pull": func(r *http.Request) (int, any) {
			return http.StatusOK, types.ImagePullReport{Error: "reading manifest of " + r.FormValue("reference") + ": manifest unknown"}
		},
		"POST /images/import":   p.importImage,
		"DELETE /images/remove": p.removeImages,
	}
}

func (p *podman) listImages(r *http.Request) (int, any) {
	var filters struct{ Reference []string }
	_ = json.Unmarshal([]byte(r.FormValue("filters")), &filters)
	chosen := func(name string) bool {
		return slices.Contains(filters.Reference, name) || slices.Contains(filters.Reference, repositoryOf(name))
	}
	list := []types.ImageSummary{}
	for _, i := range p.images {
		if filters.Reference == nil || slices.ContainsFunc(i.names, chosen) {
			list = append(list, types.ImageSummary{ID: i.id, RepoTags: i.names, Names: i.names, RepoDigests: i.digests(), Size: i.size})
		}
	}
	return http.StatusOK, list
}

func (p *podman) importImage(r *http.Request) (int, any) {
	i := &image{id: newID(), config: oci.ImageConfig{Volumes: map[string]struct{}{}}}
	for archive := tar.NewReader(r.Body); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return refuse("unable to import image: %s", err)
		}
		i.files = append(i.files, path.Join("/", header.Name))
		i.size += header.Size
	}
	for _, change := range r.URL.Query()["changes"] {
		switch instruction, argument, _ := strings.Cut(change, " "); instruction {
		case "ENV":
			i.config.Env = append(i.config.Env, argument)
		case "VOLUME":
			i.config.Volumes[argument] = struct{}{}
		}
	}
	p.tag(i, r.URL.Query().Get("reference"))
	p.images = append(p.images, i)
	return http.StatusOK, types.ImageImportReport{Id: i.id}
}

// removeImages reports its refusals inside a successful reply, as Podman does.
func (p *podman) removeImages(r *http.Request) (int, any) {
	var report struct {
		types.ImageRemoveReport
		Errors []string
	}
	for _, reference := range r.URL.Query()["images"] {
		switch i := p.image(reference); {
		case i == nil && r.FormValue("ignore") == "true":
		case i == nil:
			report.Errors = append(report.Errors, reference+": image not known")
		case len(i.names) > 1 && reference == i.id:
			report.Errors = append(report.Errors, fmt.Sprintf("unable to delete image %q by ID with more than one tag", i.id))
		case len(i.names) > 1:
			i.untag(reference)
			report.Untagged = append(report.Untagged, reference)
		case p.isUsed(i):
			report.Errors = append(report.Errors, i.id+": image is in use by a container")
		default:
			p.images = slices.DeleteFunc(p.images, func(other *image) bool { return other == i })
			report.Deleted = append(report.Deleted, i.id)
		}
	}
	return http.StatusOK, report
}

func (p *podman) isUsed(i *image) bool {
	for _, c := range p.containers {
		if c.image == i {
			return true
		}
	}
	return false
}
