package podmansim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containers/podman/v5/libpod/define"
	"github.com/containers/podman/v5/pkg/domain/entities/types"
)

type secret struct {
	labels map[string]string
	data   string
}

func (p *podman) resourceRoutes() map[string]handler {
	return map[string]handler{
		"GET /volumes/json": func(*http.Request) (int, any) { return http.StatusOK, slices.Collect(maps.Values(p.volumes)) },
		"GET /volumes/{name}/json": func(r *http.Request) (int, any) {
			if volume := p.volumes[r.PathValue("name")]; volume != nil {
				return http.StatusOK, volume
			}
			return missing("volume", r.PathValue("name"))
		},
		"POST /volumes/create": func(r *http.Request) (int, any) {
			var options types.VolumeCreateOptions
			if err := json.NewDecoder(r.Body).Decode(&options); err != nil {
				return http.StatusBadRequest, err
			}
			if p.volumes[options.Name] != nil && !options.IgnoreIfExists {
				return refuse("volume with name %s already exists", options.Name)
			}
			volume, err := p.ensureVolume(options)
			if err != nil {
				return refuse("%s", err)
			}
			return http.StatusCreated, volume
		},
		"DELETE /volumes/{name}": func(r *http.Request) (int, any) {
			name := r.PathValue("name")
			if p.volumes[name] == nil {
				return missing("volume", name)
			}
			if !p.release(r, func(c *container) bool {
				return slices.ContainsFunc(c.mounts, func(m define.InspectMount) bool { return m.Name == name })
			}) {
				return http.StatusConflict, fmt.Errorf("volume %s is being used", name)
			}
			if err := os.RemoveAll(filepath.Dir(p.volumeFolder(name))); err != nil {
				return refuse("%s", err)
			}
			delete(p.volumes, name)
			p.emit("volume", "remove", name, nil)
			return http.StatusNoContent, nil
		},

		"GET /secrets/json": func(*http.Request) (int, any) {
			list := []types.SecretInfoReport{}
			for name, s := range p.secrets {
				list = append(list, types.SecretInfoReport{ID: name, Spec: types.SecretSpec{Name: name, Labels: s.labels}})
			}
			return http.StatusOK, list
		},
		"GET /secrets/{name}/json": func(r *http.Request) (int, any) {
			name := r.PathValue("name")
			s, exists := p.secrets[name]
			if !exists {
				return missing("secret", name)
			}
			report := types.SecretInfoReport{ID: name, Spec: types.SecretSpec{Name: name, Labels: s.labels}}
			if r.FormValue("showsecret") == "true" {
				report.SecretData = s.data
			}
			return http.StatusOK, report
		},
		"POST /secrets/create": func(r *http.Request) (int, any) {
			name, labels := r.URL.Query().Get("name"), map[string]string{}
			_ = json.Unmarshal([]byte(r.URL.Query().Get("labels")), &labels)
			content, _ := io.ReadAll(r.Body)
			if len(content) == 0 || len(content) >= 512000 {
				return refuse("secret data must be larger than 0 and less than 512000 bytes")
			}
			if _, exists := p.secrets[name]; exists {
				return refuse("%s: secret name in use", name)
			}
			p.secrets[name] = secret{labels, string(content)}
			return http.StatusOK, types.SecretCreateReport{ID: name}
		},
		"DELETE /secrets/{name}": func(r *http.Request) (int, any) {
			delete(p.secrets, r.PathValue("name"))
			return http.StatusNoContent, nil
		},
	}
}

func (p *podman) ensureVolume(options types.VolumeCreateOptions) (*types.VolumeConfigResponse, error) {
	if p.volumes[options.Name] == nil {
		if err := os.MkdirAll(p.volumeFolder(options.Name), 0o755); err != nil {
			return nil, err
		}
		p.volumes[options.Name] = &types.VolumeConfigResponse{InspectVolumeData: define.InspectVolumeData{
			Name: options.Name, Driver: cmp.Or(options.Driver, "local"), Options: options.Options, Labels: options.Labels, CreatedAt: time.Now(),
			Mountpoint: p.volumeFolder(options.Name),
		}}
	}
	return p.volumes[options.Name], nil
}

// mountedFrom is the folder that a container sees for a volume.
func mountedFrom(volume *types.VolumeConfigResponse) string {
	if strings.Contains(volume.Options["o"], "bind") {
		return volume.Options["device"]
	}
	return volume.Mountpoint
}

// release removes the containers that use something, if the request has force, and reports whether none is left.
func (p *podman) release(r *http.Request, uses func(*container) bool) bool {
	for _, c := range p.containers {
		if uses(c) {
			if r.FormValue("force") != "true" {
				return false
			}
			p.remove(c)
		}
	}
	return true
}
