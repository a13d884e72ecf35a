package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/identity"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/zones"
	"mothership/internal/workload/topology"
)

// Service is the dependency that gives a module a name with HTTPS.
const Service = "network:proxy"

// The fields of a module that describe its route.
const (
	// RouteField is true if this machine's proxy serves the module, and false if it must not.
	RouteField  = "proxyRoute"
	DomainField = "proxyDomain"
	PortField   = "proxyPort"
	ZonesField  = "proxyAllowedZones"
)

// Needs reports whether a module depends on Service, which older modules call firewall:proxy.
func Needs(m module.Module) bool {
	return slices.Contains(m.Dependencies(), Service) || slices.Contains(m.Dependencies(), "firewall:proxy")
}

// HasContainers reports whether this machine's proxy could serve a module.
func HasContainers(m module.Module) bool { return slices.Contains(m.Dependencies(), topology.Service) }

// Serves reports whether a module's routes are those of this machine's proxy.
// A module that was installed without RouteField stays with the firewall, where the site has one.
func Serves(env local.Env, m module.Module) bool {
	hasFirewall := env.Settings.OPNsense.URL != "" ||
		files.Exists(env.Config.Path(module.File("network"))) || files.Exists(env.Config.Path(module.File("firewall")))
	return HasContainers(m) && m.Fields.Bool(RouteField, !Needs(m) || !hasFirewall)
}

// Resolve completes the routes of a module's graph from its fields. The owner's fields win over the topology.
// running is the graph that is applied now. For a topology from a file, m has only a name.
func Resolve(env local.Env, m module.Module, g, running engine.Graph) (_ engine.Graph, warnings []string, err error) {
	routes, isFile := topology.RoutesOf(g), m.Doc == nil
	if !isFile && !Serves(env, m) {
		return topology.WithRoutes(g, nil), nil, nil
	}
	asked := m.Fields.Bool(RouteField, false)
	if len(routes) == 0 && !asked && (isFile || !Needs(m)) {
		return g, nil, nil
	}
	r := resolver{env: env, m: m, graph: g, routes: routes}
	if err := r.resolve(); err != nil && isFile {
		return g, nil, err
	} else if err != nil {
		optional := Needs(m) && !m.Requires(Service) && m.Fields.String(DomainField) == ""
		if len(topology.RoutesOf(g)) == 0 && len(topology.RoutesOf(running)) == 0 && (!asked || optional) {
			// It can do without, or was installed when the site had no proxy. Its updates go on, and the service reports what is missing.
			return g, []string{err.Error()}, nil
		}
		return g, nil, err
	}
	if !isFile && len(running.Nodes) > 0 {
		was, declared, agreed := topology.RoutesOf(running), topology.RoutesOf(g), ownerDecides(env, m)
		// The owner's consent covers the names of that day. A further one that the topology opens is the release's doing.
		mayOpen := func(container string) bool { return agreed && (!hasPublic(was) || !declared[container].Public) }
		warnings = keepPrivate(m, routes, was, mayOpen)
		if err := keepSignIn(m, routes, was); err != nil {
			return g, nil, err
		}
	}
	return topology.WithRoutes(g, routes), warnings, nil
}

// keepSignIn refuses a change that takes the sign-in from a route while the internet can reach it.
func keepSignIn(m module.Module, routes, running map[string]topology.Route) error {
	for _, was := range running {
		for _, route := range routes {
			if was.SignIn && was.Public && route.Public && !route.SignIn {
				return fmt.Errorf("this change takes the sign-in from %s, which is public: to agree, run 'mothership set %s --access private', "+
					"make the change, and then run 'mothership set %[2]s --access public'", route.Host, m.Name)
			}
		}
	}
	return nil
}

// ownerDecides reports whether the module's access is the owner's choice, and not the release's.
func ownerDecides(env local.Env, m module.Module) bool {
	release, err := module.ReadFile(m.Name, env.Config.Path(module.OrigFile(m.Name)))
	releaseOpens := err == nil && slices.Contains(release.Fields.Strings(ZonesField), zones.Internet)
	return m.Fields.Has(ZonesField) && (!releaseOpens || m.Fields.Bool(module.PublicAgreedField, false))
}

// AsAllowed returns a route as its module's config allows it now. So a private app is closed whatever release runs,
// also while it is stopped, and after an update has been rolled back.
func (r Route) AsAllowed(root site.Root) Route {
	if !r.Public || r.Module == "" {
		return r
	}
	m, err := module.ReadFile(r.Module, root.Path(module.File(r.Module)))
	if err == nil && m.Fields.Has(ZonesField) && !slices.Contains(m.Fields.Strings(ZonesField), zones.Internet) {
		r.Public, r.Zones = false, siteZones(m)
	}
	return r
}

func hasPublic(routes map[string]topology.Route) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(routes)), func(route topology.Route) bool { return route.Public })
}

// keepPrivate keeps a release from opening a host name to the internet by itself.
func keepPrivate(m module.Module, routes, running map[string]topology.Route, mayOpen func(container string) bool) (warnings []string) {
	remedy := fmt.Sprintf("'mothership set %s --access public'", m.Name)
	if hasPublic(running) {
		remedy = fmt.Sprintf("'mothership set %s --access private', and then %s", m.Name, remedy)
	}
	public := map[string]bool{}
	for _, route := range running {
		public[route.Host] = route.Public
	}
	for container, route := range routes {
		wasPublic := public[route.Host] || running[container].Public
		if route.Public && !wasPublic && !mayOpen(container) {
			route.Public, route.Zones = false, siteZones(m)
			if route.Zones == nil { // without zones, it would be open to more of the site than it is now
				route.Zones = running[container].Zones
			}
			routes[container] = route
			warnings = append(warnings, fmt.Sprintf("%s stays private, although the release makes it public: to agree, run %s", route.Host, remedy))
		}
	}
	return warnings
}

// siteZones lists the zones that a module allows, without the internet. It is nil if there are none.
func siteZones(m module.Module) (names []string) {
	for _, name := range m.Fields.Strings(ZonesField) {
		if name != zones.Internet {
			names = append(names, name)
		}
	}
	return names
}

type resolver struct {
	env    local.Env
	m      module.Module
	graph  engine.Graph
	routes map[string]topology.Route
}

func (r resolver) fieldError(field, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %s", module.File(r.m.Name), field, fmt.Sprintf(format, args...))
}

func (r resolver) resolve() error {
	main, err := r.mainContainer()
	if err != nil {
		return err
	}
	for name, route := range r.routes {
		if name == main {
			err = r.completeMain(&route)
		}
		if err = cmp.Or(err, r.restrict(&route, name == main)); err != nil {
			return err
		}
		r.routes[name] = route
	}
	return nil
}

// mainContainer names the container whose route the fields describe, and gives it a route if the topology has none.
// It is "" if several routes each have their own host.
func (r resolver) mainContainer() (string, error) {
	for name, route := range r.routes {
		if route.Host == "" || len(r.routes) == 1 {
			return name, nil
		}
	}
	if len(r.routes) > 0 && r.m.Fields.String(DomainField) != "" {
		return "", r.fieldError(DomainField, "each route of its topology has a host already")
	}
	if len(r.routes) > 0 {
		return "", nil
	}
	specs, err := topology.SpecsOf[*topology.Container](r.graph, topology.KindContainer)
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(specs, func(_ string, spec *topology.Container) bool {
		return spec.Postgres || spec.NetworkMode == topology.NoNetwork || spec.Job != nil || spec.NetworkOwner() != ""
	})
	port, _ := strconv.ParseUint(r.m.Fields.String(PortField), 10, 16) // completeMain reports a bad one
	if len(specs) > 1 {
		maps.DeleteFunc(specs, func(_ string, spec *topology.Container) bool {
			return !slices.Contains(knownPorts(spec), uint16(cmp.Or(port, 80))) && (port != 0 || spec.Health == nil || spec.Health.Path == "")
		})
	}
	if len(specs) != 1 {
		return "", fmt.Errorf("cannot determine which container of %s serves the web: "+
			"give it route: {port: PORT} in the topology, or x-route: {port: PORT} in a Compose file", r.m.Name)
	}
	name := slices.Collect(maps.Keys(specs))[0]
	route := topology.Route{Port: 80}
	if known := knownPorts(specs[name]); len(known) == 1 {
		route.Port = known[0]
	}
	r.routes[name] = route
	return name, nil
}

// knownPorts lists the TCP ports on which a container is known to listen.
func knownPorts(spec *topology.Container) (ports []uint16) {
	if spec.Health != nil && spec.Health.Port != 0 {
		ports = append(ports, spec.Health.Port)
	}
	for _, port := range spec.Ports {
		if port.Protocol == "tcp" && !slices.Contains(ports, port.Container) {
			ports = append(ports, port.Container)
		}
	}
	return ports
}

func (r resolver) completeMain(route *topology.Route) error {
	fields := r.m.Fields
	if text := fields.String(PortField); text != "" {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return r.fieldError(PortField, "%q is not a port from 1 to 65535", text)
		}
		route.Port = uint16(port)
	}
	route.UpstreamTLS, route.UpstreamHTTP1 = fields.Bool("proxyUpstreamTls", route.UpstreamTLS), fields.Bool("proxyUpstreamHttp1", false)
	if route.Host != "" && fields.String(DomainField) == "" {
		return nil
	}
	domain, err := r.domain()
	if err != nil {
		return err
	}
	if route.Host, err = topology.ParseHost(domain); err != nil {
		return r.fieldError(DomainField, "%s", err)
	}
	return nil
}

func (r resolver) domain() (string, error) {
	s, err := r.env.Config.SiteIfAny()
	if err != nil {
		return "", err
	}
	domain, err := r.m.Domain(r.env.Config, s)
	switch {
	case err != nil && r.m.Doc == nil:
		return "", errors.New("its route has no host, and the default environment has no domain: give the route a host")
	case err != nil:
		return "", fmt.Errorf("%w; 'mothership add' and 'mothership set' take --domain", err)
	}
	return domain, nil
}

// restrict applies the module's limits of access. They narrow every route, and open only the main route or those that ask for it.
func (r resolver) restrict(route *topology.Route, isMain bool) error {
	fields := r.m.Fields
	if fields.Has(ZonesField) {
		names := fields.Strings(ZonesField)
		if fields.Get(ZonesField) != nil && (fields.Array(ZonesField) == nil || len(names) != len(fields.Array(ZonesField))) {
			return r.fieldError(ZonesField, `must be a list of zones, such as ["home"]`)
		}
		route.Public = slices.Contains(names, zones.Internet) && (isMain || route.Public)
		if !route.Public {
			route.Zones = siteZones(r.m)
		}
	}
	if route.SignIn = slices.Contains(r.m.Dependencies(), identity.ServiceProxy); !route.SignIn {
		return nil
	}
	if domain, _ := r.domain(); !strings.EqualFold(domain, route.Host) {
		return r.fieldError(DomainField, "%s protects the module's own domain only, and a route has the host %s", identity.ServiceProxy, route.Host)
	}
	return nil
}
