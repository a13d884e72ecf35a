package podmansim

import (
	"io"
	"net/http"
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
}

func (p *podman) image(reference string) *image {
	for _, i := range p.images {
		if i.id == reference || slices.Contains(i.names, reference) {
			return i
		}
	}
	return nil
}

func (p *podman) imageRoutes() map[string]handler {
	return map[string]handler{
		"GET /images/{name}/json": func(r *http.Request) (int, any) {
			i := p.image(r.PathValue("name"))
			if i == nil {
				return missing("image", r.PathValue("name"))
			}
			return http.StatusOK, types.ImageInspectReport{ImageData: &inspect.ImageData{ID: i.id, RepoTags: i.names, Config: &i.config}}
		},
		// It has no registry. As in Podman, the refusal comes inside a successful reply.
		"POST /images/pull": func(r *http.Request) (int, any) {
			return http.StatusOK, types.ImagePullReport{Error: "reading manifest of " + r.FormValue("reference") + ": manifest unknown"}
		},
		"POST /images/import": func(r *http.Request) (int, any) {
			_, _ = io.Copy(io.Discard, r.Body)
			name := r.URL.Query().Get("reference")
			if old := p.image(name); old != nil {
				old.names = nil
			}
			i := &image{id: newID(), names: []string{name}, config: oci.ImageConfig{Volumes: map[string]struct{}{}}}
			for _, change := range r.URL.Query()["changes"] {
				switch instruction, argument, _ := strings.Cut(change, " "); instruction {
				case "ENV":
					i.config.Env = append(i.config.Env, argument)
				case "VOLUME":
					i.config.Volumes[argument] = struct{}{}
				}
			}
			p.images = append(p.images, i)
			return http.StatusOK, types.ImageImportReport{Id: i.id}
		},
	}
}
