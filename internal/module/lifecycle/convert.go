package lifecycle

import (
	"context"
	"fmt"
	"sync"

	"mothership/internal/component/control"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/storeapp"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/conversion"
)

// OpenStore opens the site's generations, with the importer that converts releases.
func OpenStore(ctx context.Context, env local.Env, s site.Site) *generation.Store {
	return generation.Open(env.Config, s).WithImporter(generation.Importer{
		Identity: sync.OnceValue(control.ImporterIdentity),
		Convert: func(request conversion.Request) (conversion.Answer, error) {
			return control.Convert(context.WithoutCancel(ctx), env, request)
		},
	})
}

// acceptCheckout refuses a release whose topology cannot be converted. Warnings are shown for a topology that is new.
func (u *update) acceptCheckout() error {
	if err := u.checkout.Findings.Err(); err != nil {
		return err
	}
	if u.checkout.Converted != u.current.Files.Converted {
		for _, found := range u.checkout.Findings {
			u.env.Log.For(u.Name).Warnf("%s: %s", found.Field, found.Message)
		}
	}
	return nil
}

// aimAtConfig aims at a config on the files of the current generation.
func (u *update) aimAtConfig(m module.Module) error {
	m, err := storeapp.Complete(u.env, u.site, m, u.place.Dir)
	if err != nil {
		return err
	}
	f, place, err := u.store.Configure(m, u.current.Files, u.place)
	if err != nil {
		return fmt.Errorf("its release cannot run with this config: %w", err)
	}
	u.aim(m, u.readOrig(u.Module), f, place)
	return nil
}

func (u *update) makeFolders(context.Context) error {
	return u.store.MakeFolders(u.next.Files, u.current.Files)
}
