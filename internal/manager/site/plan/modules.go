package plan

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"mothership/internal/cli"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
)

// servicesAtOnce bounds the previews of services that run side by side. Most of them wait for a device.
const servicesAtOnce = 16

// areaOfComponent says where the steps of a service belong. Those of scripts and other components belong to the modules.
var areaOfComponent = map[string]AreaName{
	podmanController: Containers, "kubernetes-controller": Containers, "opnsense-controller": Network, "identity-controller": People,
}

// A moduleSurvey is what was found of one module.
type moduleSurvey struct {
	module.Module
	outlook lifecycle.Outlook
	err     error
	// skipped says why an update leaves the module out. held says that its last release was rolled back and is held.
	skipped  string
	held     bool
	services []Area
}

// modules surveys every module. unread has those whose files cannot be read.
func (g gatherer) modules(ctx context.Context) (surveys []*moduleSurvey, unread Area) {
	modules, unreadable, listErr := module.List(g.env.Config)
	pins, pinsErr := module.ReadPins(g.env.Config, modules, time.Now())
	if err := errors.Join(listErr, pinsErr); err != nil {
		return nil, failed(Modules, "", err)
	}
	unread = Area{Name: Modules, State: Absent}
	for _, file := range unreadable {
		unread.Errors = append(unread.Errors, about(file.Name, file.Err.Error()))
	}
	session := lifecycle.Open(ctx, g.env, g.site, "", lifecycle.Options{})
	defer session.Close()
	stops := module.StopReasons(g.env.Config, modules)
	for _, m := range modules {
		survey := &moduleSurvey{Module: m, skipped: cmp.Or(m.Dormant(), stops[m.Name])}
		if pin := cmp.Or(pins.Modules[m.Name], pins.Site); pin != nil && m.Managed() {
			survey.skipped = pin.String()
		}
		surveys = append(surveys, survey)
	}
	// Modules with many services go first, so that the others are read while those wait for devices.
	mostServicesFirst := func(a, b *moduleSurvey) int { return len(b.Dependencies()) - len(a.Dependencies()) }
	var reads, previews errgroup.Group
	reads.SetLimit(runtime.GOMAXPROCS(0))
	previews.SetLimit(servicesAtOnce)
	for _, survey := range slices.SortedStableFunc(slices.Values(surveys), mostServicesFirst) {
		reads.Go(func() error {
			g.survey(ctx, session, survey, &previews)
			return nil
		})
	}
	_, _ = reads.Wait(), previews.Wait() // each part has its own errors
	return surveys, unread
}

// survey reads one module, and starts the previews of its services.
func (g gatherer) survey(ctx context.Context, session *lifecycle.Session, m *moduleSurvey, previews *errgroup.Group) {
	if !m.Managed() || m.Name == module.ControlPlane {
		return
	}
	m.held = lifecycle.IsHeld(g.env.Config, m.Name)
	m.outlook, m.err = session.Outlook(m.Module)
	m.services = make([]Area, len(m.outlook.Services))
	for i, service := range m.outlook.Services {
		if service.Component == proxmoxController { // one preview covers all guests
			continue
		}
		previews.Go(func() error {
			m.services[i] = g.service(ctx, m.Name, service)
			return nil
		})
	}
}

func (g gatherer) service(ctx context.Context, name string, service lifecycle.ServicePreview) Area {
	ctx, cancel := g.limit(ctx)
	defer cancel()
	link := service.Run(ctx)
	part := Area{Name: cmp.Or(areaOfComponent[service.Component], Modules)}
	result, typed := link.Result.(*engine.Result)
	switch subject := about(name, link.Step); {
	case ctx.Err() != nil:
		return failed(part.Name, subject, context.Cause(ctx))
	case typed:
		part.addResult(name, *result)
	case link.Status == cli.ExitPending:
		part.Steps = []Step{serviceStep(name, service.Service, engine.Update, link.Output)}
	case link.Status != cli.ExitOK:
		return failed(part.Name, subject, errors.New(link.Output))
	default: // nothing was compared, so this does not show that the area is configured
		part.State = Absent
	}
	return part
}

// serviceStep is a step whose effects no provider has stated.
func serviceStep(name string, service module.Dependency, action engine.Action, text string) Step {
	return assess(name, engine.NewStep(engine.Key{Kind: "service", Name: string(service)}, action, engine.Describe("", "%s", text)))
}

// parts has the module's own steps, then those of its services. The containers of a module that the owner has stopped stay down.
func (m *moduleSurvey) parts(release releasePreview, stopped bool) []Area {
	if m.err != nil {
		return []Area{failed(Modules, m.Name, m.err)}
	}
	own := Area{Name: Modules}
	changes := m.changes(release)
	switch {
	case m.skipped != "":
		own.Notes = []string{about(m.Name, "not updated: "+m.skipped)}
	case stopped:
		own.Notes = []string{about(m.Name, "not updated while it is stopped")}
	case m.held && !release.Incoming:
		own.Notes = []string{about(m.Name, "a release is held: an update tries it again only if it has changed")}
	case changes != nil: // nobody knows what a release's scripts and images will do
		own.Steps = []Step{assess("", engine.NewStep(engine.Key{Kind: "module", Name: m.Name}, engine.Update, changes...))}
	}
	for _, service := range m.outlook.Leftovers {
		own.Steps = append(own.Steps, serviceStep(m.Name, service, engine.Delete, "it is no longer a dependency, and is still set up"))
	}
	parts := []Area{own}
	for _, part := range m.services {
		if !stopped || part.Name != Containers {
			parts = append(parts, part)
		}
	}
	return parts
}

func (m *moduleSurvey) changes(release releasePreview) (changes []engine.Change) {
	switch {
	case release.Release != release.Version:
		changes = append(changes, engine.Set("", "version", release.Version, release.Release))
	case release.Incoming || m.outlook.NewRelease:
		changes = append(changes, engine.Describe("", "the files of its release have changed"))
	}
	if m.outlook.NewConfig {
		changes = append(changes, engine.Describe("", "its config has changed"))
	}
	return changes
}
