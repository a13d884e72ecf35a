package lifecycle

import (
	"context"
	"path/filepath"
	"slices"

	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/provider"
)

// An Outlook is what an update or a reconcile of one module would find.
type Outlook struct {
	// NewRelease says that the checkout differs from the release that runs. NewConfig says the same of the config.
	NewRelease, NewConfig bool
	// Leftovers are the services that are set up, and are no longer dependencies.
	Leftovers []module.Dependency
	Services  []ServicePreview
}

// A ServicePreview asks one service what it would change. Several may run side by side.
type ServicePreview struct {
	Service module.Dependency
	// Component names the component that answers, or is "" if a script or nothing does.
	Component string
	Run       func(context.Context) control.Link
}

// Outlook reads a module's records and its checkout. It changes nothing.
func (s *Session) Outlook(m module.Module) (Outlook, error) {
	u, err := s.deployed(m)
	if err != nil {
		return Outlook{}, err
	}
	outlook := Outlook{NewConfig: !sameConfig(m, u.current.Config)}
	if u.current.Files.Known() {
		outlook.NewRelease = u.checkout != nil && !u.checkout.SameAs(u.current.Files)
	} else {
		u.place = generation.Place{}
	}
	for _, d := range u.record.Wired {
		if !slices.Contains(m.Dependencies(), d) {
			outlook.Leftovers = append(outlook.Leftovers, d)
		}
	}
	for _, service := range u.services {
		preview := ServicePreview{Service: service.Dependency, Run: func(ctx context.Context) control.Link { return u.plan(ctx, service) }}
		if c, ok := u.providerOf(service, component.Plan).(provider.Component); ok {
			preview.Component = filepath.Base(c.Path)
		}
		outlook.Services = append(outlook.Services, preview)
	}
	return outlook, nil
}
