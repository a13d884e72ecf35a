package cicd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/control"
	"mothership/internal/host"
)

func checkInstalled(ctx context.Context, h host.Host) error {
	s, err := h.Config.SiteIfAny()
	if err != nil {
		return err
	}
	checkout, ok := h.ControlPlane(s)
	if !ok {
		return cli.Absent("the site has no checkout of the control plane")
	}
	wanted, err := component.InTree(checkout.Path)
	installed := namesOf(control.Refreshed(ctx, h))
	if missing := slices.DeleteFunc(wanted, func(name string) bool { return slices.Contains(installed, name) }); len(missing) > 0 {
		return fmt.Errorf("%s: missing; build with 'update-tappaas refresh'", strings.Join(missing, ", "))
	}
	return err
}
