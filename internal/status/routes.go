package status

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/engine/dag"
	"mothership/internal/proxy"
	"mothership/internal/site/problem"
)

var reconcileProxy = problem.Command("proxy", "reconcile", "--apply")

// checkRoutes gives the modules their URLs. It asks the proxy for each route's certificate, as a browser would,
// and connects to each app, as the proxy would.
func (s *survey) checkRoutes(ctx context.Context) {
	table, err := proxy.ReadTable(s.env.Config)
	if err != nil {
		s.add(problem.Problem{
			Subject: "routes", Kind: problem.Unreadable, Level: problem.Fault, What: err.Error(),
			Now: "The proxy serves the routes that it had.", Next: reconcileProxy,
		})
	}
	routes := table.Sorted()
	leaves, problems := make([]*x509.Certificate, len(routes)), make([]error, len(routes))
	refused := make([]bool, len(routes))
	dag.Each(len(routes), 8, func(i int) {
		leaves[i], problems[i] = s.certificateOf(ctx, routes[i])
		refused[i] = problems[i] == nil && routes[i].Container != "" && routes[i].Gate().IsRefused(ctx, s.env.Config)
	})
	for i, route := range routes {
		if refused[i] {
			s.addNotListening(route)
		}
		if at := slices.IndexFunc(s.Modules, func(m Module) bool { return m.Name == route.Module && m.URL == nil }); at >= 0 {
			s.Modules[at].URL = new(proxy.URL(s.env.Settings.Proxy, route.Host))
		}
		switch {
		case errors.Is(problems[i], proxy.ErrDown):
			s.addProxyDown()
		case problems[i] != nil:
			s.addCertificate(route, route.Host+" has no certificate.", "Browsers cannot open it.")
		case s.now.After(leaves[i].NotAfter):
			s.addCertificate(route, fmt.Sprintf("The certificate of %s has expired.", route.Host), "Browsers refuse it.")
		case proxy.ExpiresSoon(leaves[i], s.now):
			what := fmt.Sprintf("The certificate of %s expires on %s, and has not been renewed.", route.Host, leaves[i].NotAfter.Format(time.DateOnly))
			s.addCertificate(route, what, "Browsers accept it until then.")
		}
	}
}

// A sighting is a good certificate, and when it was seen.
type sighting struct {
	leaf *x509.Certificate
	at   time.Time
}

// sightings spares the watcher, which reads the status after every event, a handshake for each route each time.
var sightings sync.Map

func (s *survey) certificateOf(ctx context.Context, route proxy.Route) (*x509.Certificate, error) {
	key := route.Host + " " + route.Access()
	if seen, found := sightings.Load(key); found && s.now.Sub(seen.(sighting).at).Abs() < time.Minute {
		return seen.(sighting).leaf, nil
	}
	leaf, err := proxy.Certificate(ctx, s.env.Settings.Proxy, route)
	if err == nil && !proxy.ExpiresSoon(leaf, s.now) {
		sightings.Store(key, sighting{leaf, s.now})
	}
	return leaf, err
}

// addProxyDown leaves the fault to the problem of Caddy's container or of Podman, if there is one.
func (s *survey) addProxyDown() {
	if slices.ContainsFunc(s.Problems, func(p problem.Problem) bool {
		return p.Subject == proxy.Topology && p.IsFault() || p.Kind == problem.PodmanDown
	}) {
		return
	}
	p := problem.Problem{
		Subject: "proxy", Kind: problem.ProxyDown, Level: problem.Fault, What: fmt.Sprintf("The proxy does not answer on port %d.", s.env.Settings.Proxy.HTTPSPort),
		Now: "No app can be reached by its name. No data was touched.", Next: reconcileProxy, Tracking: problem.Tracking{Title: "the proxy", MayPass: true},
	}
	if slices.ContainsFunc(s.Problems, func(p problem.Problem) bool { return p.Subject == proxy.Topology && p.Kind == problem.Stopped }) {
		p.Next = problem.Shell("container-manager", "start", proxy.Topology)
	}
	s.add(p)
}

// addNotListening leaves the fault to the problem of the app's containers, if there is one.
func (s *survey) addNotListening(route proxy.Route) {
	subject := route.Subject()
	containersDown := problem.Problem{Subject: subject, Kind: problem.ContainersDown}
	if s.busy[subject] || s.keys[containersDown.Key()] {
		return
	}
	p := problem.Problem{
		Subject: subject, Kind: problem.NotListening, Level: problem.Fault,
		What:     fmt.Sprintf("%s: nothing listens on port %d of %s, to which %s leads.", subject, route.Port, route.Container, route.Host),
		Now:      "The container runs, and visitors get an error page. No data was touched.",
		First:    "If the app has another port, put that into its route, and apply the file.",
		Next:     operation(observe.Workload{Topology: route.Owner, Module: route.Module}, "restart"),
		Tracking: problem.Tracking{Source: problem.FromContainers, Title: "topology " + route.Owner, MayPass: true},
	}
	if at := slices.IndexFunc(s.Modules, func(m Module) bool { return m.Name == route.Module }); at >= 0 {
		s.Modules[at].State = Failing
		p.First = "If the app has another port, name it: " + problem.Command("set", route.Module, proxy.PortField+"=PORT")
	}
	s.add(p)
}

func (s *survey) addCertificate(route proxy.Route, what, now string) {
	p := problem.Problem{
		Subject: route.Host, Kind: problem.Certificate, Level: problem.Fault, What: what, Now: now, Next: reconcileProxy,
		Tracking: problem.Tracking{Title: "the certificate of " + route.Host, MayPass: true},
	}
	if file := s.env.Settings.Proxy.CertFile; route.Public {
		p.First = proxy.RecordAdvice(s.env.Settings.Proxy, route) + " 'container-manager logs " + proxy.Topology + "' shows what the certificate authority says."
	} else if file != "" {
		p.First = "Put a renewed certificate in " + file + ", with its key."
	}
	s.add(p)
}
