package lifecycle

import (
	"cmp"
	"context"

	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/site/local"
)

// Members lists the modules of each environment, in the order of their updates.
// With the error for a module that cannot be read, it still returns the others.
func Members(root site.Root, s site.Site) (map[string][]module.Module, error) {
	modules, unreadable, err := module.List(root)
	if unreadable != nil {
		err = unreadable[0].Err
	}
	members := map[string][]module.Module{}
	steps, _ := module.Order(modules)
	for _, step := range steps {
		fallback := s.DefaultEnvironment
		if step.Module.IsFoundation() {
			fallback = environments.Management
		}
		name := cmp.Or(step.Module.Environment(), fallback)
		members[name] = append(members[name], step.Module)
	}
	return members, err
}

// ReconcileEach adds module-manager's reconcile of each module to a chain.
func ReconcileEach(ctx context.Context, env local.Env, chain *control.Chain, modules []module.Module) {
	for _, m := range modules {
		if reason := m.Dormant(); reason != "" {
			chain.Note(m.Name, 0, "skipped: "+reason)
		} else {
			chain.Reconcile(ctx, env, "module-manager", m.Name)
		}
	}
}
