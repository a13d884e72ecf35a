package topology

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"mothership/internal/engine"
)

// The values of a route's access.
const (
	Private = "private"
	Public  = "public"
)

// A Route gives one port of a container a host name with HTTPS.
type Route struct {
	Port uint16 `json:"port"`
	// Host is "" until the default is filled in.
	Host   string `json:"host,omitempty"`
	Public bool   `json:"public,omitempty"`

	// The other fields come from a module's config, and UpstreamTLS also from the key tls. Zones narrows a private route to the clients in these zones.
	Zones         []string `json:"zones,omitempty"`
	SignIn        bool     `json:"signIn,omitempty"`
	UpstreamTLS   bool     `json:"upstreamTls,omitempty"`
	UpstreamHTTP1 bool     `json:"upstreamHttp1,omitempty"`
}

// Access is Public or Private.
func (r Route) Access() string {
	if r.Public {
		return Public
	}
	return Private
}

// listenLimit is generous, since the owner of an app from a store cannot set it, and a first start may install a lot.
const listenLimit = 5 * time.Minute

// Probe is the check that a routed container must pass to be ready: its route's port takes a connection.
func (r Route) Probe(c *Container) *Health {
	if c.Health == nil || c.ImageHealth {
		return &Health{Port: r.Port, Timeout: listenLimit}
	}
	return &Health{Port: r.Port, Timeout: c.Health.Timeout}
}

// routeLabel starts the label of a graph that holds a container's route. It is no field of a spec, for the reasons of careLabel.
const routeLabel = "route:"

// RoutesOf returns a graph's routes, by the name of their container.
func RoutesOf(g engine.Graph) map[string]Route {
	routes := map[string]Route{}
	for key, text := range g.Labels {
		var route Route
		if name, found := strings.CutPrefix(key, routeLabel); found && json.Unmarshal([]byte(text), &route) == nil {
			routes[name] = route
		}
	}
	return routes
}

// WithRoutes returns a graph that has these routes and no others.
func WithRoutes(g engine.Graph, routes map[string]Route) engine.Graph {
	labels := map[string]string{}
	maps.Copy(labels, g.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, routeLabel) })
	for name, route := range routes {
		text, _ := json.Marshal(route) // it is plain data
		labels[routeLabel+name] = string(text)
	}
	g.Labels = labels
	return g
}

var hostName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

// ParseHost returns a host name in the form in which names are compared. It refuses wildcards and addresses.
func ParseHost(text string) (string, error) {
	host := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), ".")
	if len(host) > 253 || !hostName.MatchString(host) {
		return "", fmt.Errorf("%q is not a host name such as wiki.example.org", text)
	}
	return host, nil
}

func readRoute(d *draft, s *Container, v value) {
	fields := v.fields("port*", "host", "access", "tls")
	route := &Route{Port: fields["port"].port(), Public: fields["access"].oneOf("access", []string{Private, Public}) == Public}
	route.UpstreamTLS = fields["tls"].present() && fields["tls"].boolean()
	if host := fields["host"]; host.present() {
		var err error
		if route.Host, err = ParseHost(host.text()); err != nil {
			host.errorf("%s", err)
		}
	}
	if s.NetworkMode == NoNetwork {
		v.errorf("the proxy cannot reach a container without a network")
	}
	if owner := s.NetworkOwner(); owner != "" {
		v.errorf("this container has no address of its own: put the route on %q, whose network stack it shares", owner)
	}
	d.route, d.routeAt = route, v
}

// labelRoutes adds the routes to a graph.
func (c *compiler) labelRoutes(g engine.Graph) engine.Graph {
	routes, byHost := map[string]Route{}, map[string]*draft{}
	for _, d := range c.drafts {
		if d.route == nil || d.excluded {
			continue
		}
		if other := byHost[d.route.Host]; other != nil {
			d.routeAt.errorf("node %q has a route with the same host: give each route its own host", other.id)
		}
		routes[d.name], byHost[d.route.Host] = *d.route, d
	}
	return WithRoutes(g, routes)
}
