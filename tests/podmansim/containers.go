package podmansim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/containers/podman/v5/libpod/define"
	"github.com/containers/podman/v5/pkg/domain/entities/types"
	"github.com/containers/podman/v5/pkg/specgen"
)

type container struct {
	id      string
	spec    specgen.SpecGenerator
	image   *image
	mounts  []define.InspectMount
	state   define.InspectContainerState
	log     []logLine
	process *process // nil unless it runs
	// attached is the connection of the client that has its standard streams, or nil.
	attached net.Conn
}

func (p *podman) container(nameOrID string) *container {
	for _, c := range p.containers {
		if c.id == nameOrID || c.spec.Name == nameOrID {
			return c
		}
	}
	return nil
}

func (p *podman) containerRoutes() map[string]handler {
	on := func(handle func(c *container, r *http.Request) (int, any)) handler {
		return func(r *http.Request) (int, any) {
			if c := p.container(r.PathValue("name")); c != nil {
				return handle(c, r)
			}
			return missing("container", r.PathValue("name"))
		}
	}
	ending := func(status int32) handler {
		return on(func(c *container, _ *http.Request) (int, any) {
			if c.process == nil {
				return http.StatusNotModified, nil
			}
			c.state.StoppedByUser = true
			p.end(c, status)
			return http.StatusNoContent, nil
		})
	}
	pausing := func(paused bool, status, action string) handler {
		return on(func(c *container, _ *http.Request) (int, any) {
			c.state.Paused, c.state.Running, c.state.Status = paused, !paused, status
			p.emitFor(c, action)
			return http.StatusNoContent, nil
		})
	}
	return map[string]handler{
		"GET /containers/json":            p.list,
		"POST /containers/create":         p.create,
		"GET /containers/{name}/json":     on(func(c *container, _ *http.Request) (int, any) { return http.StatusOK, p.inspect(c) }),
		"POST /containers/{name}/exec":    on(p.createExec),
		"GET /exec/{id}/json":             p.inspectExec,
		"GET /containers/{name}/archive":  on(func(*container, *http.Request) (int, any) { return missing("file", "") }),
		"POST /containers/{name}/start":   on(p.start),
		"POST /containers/{name}/stop":    ending(0),
		"POST /containers/{name}/kill":    ending(137),
		"POST /containers/{name}/pause":   pausing(true, "paused", "pause"),
		"POST /containers/{name}/unpause": pausing(false, "running", "unpause"),
		"POST /containers/{name}/rename": on(func(c *container, r *http.Request) (int, any) {
			if other := p.container(r.FormValue("name")); other != nil && other != c {
				return http.StatusConflict, fmt.Errorf("name %s is already in use", other.spec.Name)
			}
			c.spec.Name = r.FormValue("name")
			p.emitFor(c, "rename")
			return http.StatusNoContent, nil
		}),
		"GET /containers/{name}/healthcheck": on(func(c *container, _ *http.Request) (int, any) {
			if c.process == nil {
				return http.StatusConflict, fmt.Errorf("container %s is not running", c.id)
			}
			if c.spec.HealthConfig == nil {
				return http.StatusConflict, fmt.Errorf("container %s has no defined healthcheck", c.id)
			}
			if c.process.ready && !slices.Contains(c.spec.HealthConfig.Test, "false") {
				return http.StatusOK, define.HealthCheckResults{Status: define.HealthCheckHealthy}
			}
			return http.StatusOK, define.HealthCheckResults{Status: define.HealthCheckUnhealthy}
		}),
		"DELETE /containers/{name}": on(func(c *container, r *http.Request) (int, any) {
			if c.process != nil && r.FormValue("force") != "true" {
				return http.StatusConflict, fmt.Errorf("cannot remove container %s as it is running", c.id)
			}
			for _, other := range p.containers {
				if p.networkOwner(other) == c {
					return refuse("container %s has dependent containers which must be removed before it: %s", c.id, other.id)
				}
			}
			p.remove(c)
			return http.StatusOK, []map[string]string{{"Id": c.id}}
		}),
	}
}

func (p *podman) emitFor(c *container, action string) {
	attributes := map[string]string{"name": c.spec.Name, "containerExitCode": fmt.Sprint(c.state.ExitCode)}
	maps.Copy(attributes, c.spec.Labels)
	p.emit("container", action, c.id, attributes)
}

func (p *podman) list(r *http.Request) (int, any) {
	list := []types.ListContainer{}
	var filters struct{ Volume, Label []string }
	_ = json.Unmarshal([]byte(r.FormValue("filters")), &filters)
	for _, c := range p.containers {
		chosen := filters.Volume == nil || slices.ContainsFunc(c.mounts, func(m define.InspectMount) bool { return slices.Contains(filters.Volume, m.Name) })
		for _, label := range filters.Label {
			name, value, _ := strings.Cut(label, "=")
			chosen = chosen && c.spec.Labels[name] == value
		}
		if chosen && (c.process != nil || r.FormValue("all") == "true") {
			list = append(list, types.ListContainer{
				ID: c.id, Names: []string{c.spec.Name}, Image: c.spec.Image, ImageID: c.image.id, Labels: c.spec.Labels, State: c.state.Status,
				Networks: slices.Collect(maps.Keys(c.spec.Networks)), Ports: c.spec.PortMappings, Pid: c.state.Pid,
				StartedAt: c.state.StartedAt.Unix(),
			})
		}
	}
	return http.StatusOK, list
}

func (p *podman) create(r *http.Request) (int, any) {
	c := &container{id: newID(), state: define.InspectContainerState{Status: "created"}}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c.spec); err != nil {
		return http.StatusBadRequest, err
	}
	if c.image = p.image(c.spec.Image); c.image == nil {
		return missing("image", c.spec.Image)
	}
	if p.container(c.spec.Name) != nil {
		return refuse("the container name %q is already in use", c.spec.Name)
	}
	if c.spec.NetNS.IsContainer() && p.networkOwner(c) == nil {
		return missing("container", c.spec.NetNS.Value)
	}
	if slices.Contains(c.spec.CapAdd, "NONSENSE") {
		return refuse(`unknown capability: "CAP_NONSENSE"`)
	}
	for name := range c.spec.Networks {
		if _, exists := p.networks[name]; !exists {
			return refuse("unable to find network with name or ID %s", name)
		}
	}
	if name, lacks := p.lacksSecret(c); lacks {
		return refuse("%s: no such secret", name)
	}
	volumes := map[string]string{}
	for path := range c.image.config.Volumes {
		volumes[path] = newID()
	}
	readOnly := map[string]bool{}
	for _, volume := range c.spec.Volumes {
		volumes[volume.Dest], readOnly[volume.Dest] = volume.Name, slices.Contains(volume.Options, "ro")
	}
	for _, mount := range c.spec.Mounts {
		if slices.ContainsFunc(c.spec.Volumes, func(v *specgen.NamedVolume) bool { return v.Dest == mount.Destination }) {
			return refuse("%s: duplicate mount destination", mount.Destination)
		}
		if delete(volumes, mount.Destination); mount.Type == "bind" {
			c.mounts = append(c.mounts, define.InspectMount{Type: "bind", Source: mount.Source, Destination: mount.Destination, RW: !slices.Contains(mount.Options, "ro")})
		}
	}
	for path, name := range volumes {
		volume, err := p.ensureVolume(types.VolumeCreateOptions{Name: name})
		if err != nil {
			return refuse("%s", err)
		}
		c.mounts = append(c.mounts, define.InspectMount{Type: "volume", Name: name, Source: mountedFrom(volume), Destination: path, RW: !readOnly[path]})
	}
	p.containers[c.id] = c
	return http.StatusCreated, types.ContainerCreateResponse{ID: c.id}
}

func (p *podman) lacksSecret(c *container) (string, bool) {
	names := slices.Collect(maps.Values(c.spec.EnvSecrets))
	for _, secret := range c.spec.Secrets {
		names = append(names, secret.Source)
	}
	for _, name := range names {
		if _, exists := p.secrets[name]; !exists {
			return name, true
		}
	}
	return "", false
}

func (p *podman) start(c *container, _ *http.Request) (int, any) {
	if c.process != nil {
		return http.StatusNotModified, nil
	}
	if name, lacks := p.lacksSecret(c); lacks {
		return refuse("%s: no such secret", name)
	}
	if owner := p.networkOwner(c); owner != nil { // as Podman's API does
		p.start(owner, nil)
	}
	if c.isCopier() {
		if err := p.runCopier(c); err != nil {
			return refuse("%s", err)
		}
	} else if err := p.launch(c); err != nil {
		return refuse("%s", err)
	}
	c.state = define.InspectContainerState{Status: "running", Running: true, StartedAt: time.Now(), Pid: int(time.Now().UnixNano() % 1e9)}
	c.behave()
	p.emitFor(c, "start")
	return http.StatusNoContent, nil
}

func (p *podman) remove(c *container) {
	p.end(c, 137)
	c.detach()
	if p.containers[c.id] != nil { // a container may remove itself when it ends
		delete(p.containers, c.id)
		p.emitFor(c, "remove")
	}
}

func (p *podman) inspect(c *container) define.InspectContainerData {
	data := define.InspectContainerData{
		ID: c.id, Name: c.spec.Name, Image: c.image.id, State: &c.state, Mounts: c.mounts,
		Config:          &define.InspectContainerConfig{Labels: c.spec.Labels},
		NetworkSettings: &define.InspectNetworkSettings{Networks: map[string]*define.InspectAdditionalNetwork{}},
	}
	for name, value := range c.spec.Env {
		data.Config.Env = append(data.Config.Env, name+"="+value)
	}
	stack := cmp.Or(p.networkOwner(c), c)
	for name := range stack.spec.Networks {
		if data.NetworkSettings.Networks[name] = new(define.InspectAdditionalNetwork); stack.process != nil {
			data.NetworkSettings.Networks[name].IPAddress = stack.process.shownAt(name)
		}
	}
	return data
}
