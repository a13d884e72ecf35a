package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/appstore"
	"mothership/internal/workload/topology"
)

// A Route is the port on which a service has the app's pages. The store has no say in its host name or its access.
type Route struct {
	Service string
	Port    uint32
	// TLS says that the port speaks HTTPS.
	TLS bool
}

// takeRoute finds the app's main port. With a route, the port is no longer published. Without one, it is, and the result is nil.
func (a *App) takeRoute(project *types.Project) *Route {
	main := cmp.Or(a.declaredPort(project), a.publishedPort(project), a.labelledPort(project), a.hostNetworkPort(project))
	if main == nil {
		return nil
	}
	service := project.Services[main.Service]
	isMain := func(port types.ServicePortConfig) bool { return port.Target == main.Port && port.Protocol != "udp" }
	if !appstore.IsRouted(a.Values) {
		if _, isDeclared := a.declared[main.Service]; isDeclared && service.NetworkMode == "" && !slices.ContainsFunc(service.Ports, isMain) {
			service.Ports = append(service.Ports, types.ServicePortConfig{Target: main.Port, Published: a.Values[appstore.PortVariable]})
		}
		project.Services[main.Service] = service
		return nil
	}
	service.Ports = slices.DeleteFunc(service.Ports, isMain)
	project.Services[main.Service] = service
	labelled, scheme := labelsOf(service)
	main.TLS = main.Port == 443 || a.HTTPS || scheme == "https" && labelled == main.Port
	return main
}

// services lists the app's services, with the one that bears its name first.
func (a *App) services(project *types.Project) (services []types.ServiceConfig) {
	for _, name := range slices.Sorted(maps.Keys(project.Services)) {
		if name == a.ID {
			services = slices.Insert(services, 0, project.Services[name])
		} else {
			services = append(services, project.Services[name])
		}
	}
	return services
}

// declaredPort is that of x-runtipi.
func (a *App) declaredPort(project *types.Project) *Route {
	if _, runs := project.Services[a.main]; !runs || a.declared[a.main] == nil {
		return nil
	}
	text, _ := template.Substitute(fmt.Sprint(a.declared[a.main]), types.Mapping(a.Values).Resolve) // the check follows
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil || port == 0 {
		a.errorf("services."+a.main+".x-runtipi.internal_port", "must be a port from 1 to 65535")
		return nil
	}
	return &Route{Service: a.main, Port: uint32(port)}
}

// publishedPort is the one behind ${APP_PORT}. It comes before the labels, which stores keep less well.
func (a *App) publishedPort(project *types.Project) *Route {
	for _, service := range a.services(project) {
		for _, port := range service.Ports {
			if port.Published == a.Values[appstore.PortVariable] && port.Protocol != "udp" {
				return &Route{Service: service.Name, Port: port.Target}
			}
		}
	}
	return nil
}

func (a *App) labelledPort(project *types.Project) *Route {
	for _, service := range a.services(project) {
		if port, _ := labelsOf(service); port != 0 {
			return &Route{Service: service.Name, Port: port}
		}
	}
	return nil
}

// hostNetworkPort is the store's port, on which an app on the host's network listens itself.
func (a *App) hostNetworkPort(project *types.Project) *Route {
	for _, service := range a.services(project) {
		if service.NetworkMode == topology.HostNetwork && a.Port != 0 {
			return &Route{Service: service.Name, Port: uint32(a.Port)}
		}
	}
	return nil
}

// labelsOf reads where Traefik would send a service's requests. The port is 0 if no label says so.
func labelsOf(service types.ServiceConfig) (port uint32, scheme string) {
	for _, key := range slices.Sorted(maps.Keys(service.Labels)) {
		name, isPort := strings.CutSuffix(key, ".loadbalancer.server.port")
		number, err := strconv.ParseUint(service.Labels[key], 10, 16)
		if isPort && err == nil && strings.HasPrefix(name, "traefik.http.") {
			return uint32(number), service.Labels[name+".loadbalancer.server.scheme"]
		}
	}
	return 0, ""
}
