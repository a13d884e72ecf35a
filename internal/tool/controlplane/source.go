package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/site/local"
)

func checkInstalled(ctx context.Context, env local.Env) error {
	s, err := env.Config.SiteIfAny()
	if err != nil {
		return err
	}
	checkout, ok := env.ControlPlane(s)
	if !ok {
		return component.Absent("the site has no checkout of the control plane")
	}
	wanted, err := component.InTree(checkout.Path)
	installed := namesOf(control.Refreshed(ctx, env))
	if missing := slices.DeleteFunc(wanted, func(name string) bool { return slices.Contains(installed, name) }); len(missing) > 0 {
		return fmt.Errorf("%s: missing; build with 'update-tappaas refresh'", strings.Join(missing, ", "))
	}
	return err
}
