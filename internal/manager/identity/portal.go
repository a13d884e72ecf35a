package identity

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files/jsondoc"
	"mothership/internal/identity"
)

// registerPortal leaves the settings to the user, since on NixOS they are generated. The controller's note says what to put there.
func registerPortal(ctx context.Context, call *cli.Call) error {
	env := call.Env
	portal := env.Settings.Portal
	portal.URL = call.Arg(0)
	if u, err := url.Parse(portal.Origin()); err != nil || u.Host == "" || u.Scheme+"://"+u.Host != portal.Origin() || u.Scheme != "https" && u.Scheme != "http" {
		return cli.Usagef("%q is not an origin such as https://portal.example.org", portal.URL)
	}
	var admins []string
	err := write(ctx, call, func(d identity.Directory) error {
		if d.Empty() {
			return fmt.Errorf("%s declares no user who could sign in: begin with 'mothership identity bootstrap'", d.Dir)
		}
		admins = declareAdminRole(d, portal.AdminRole)
		return nil
	})
	if err != nil {
		return err
	}
	if admins != nil {
		env.Log.Infof("the new role %s makes admins of the portal, and is given to %s", portal.AdminRole, strings.Join(admins, ", "))
	}
	d, found := readChecked(env)
	if err := found.Err(); err != nil {
		return err
	}
	if result, err := control.Apply(ctx, env, controller, engine.Request{Graph: d.Graph()}); err != nil || !result.OK() {
		return call.Converged(result, err)
	}
	return call.Converged(control.Apply(ctx, env, controller, engine.Request{Graph: identity.PortalGraph(portal)}))
}

// declareAdminRole makes the role if nothing has its name, and gives it to the site's administrators, whom it returns.
func declareAdminRole(d identity.Directory, role string) (admins []string) {
	if d.Entries[identity.Role][role] != nil || d.Entries[identity.Group][role] != nil || slices.Contains(identity.AdminGroups, role) {
		return nil
	}
	d.Entries[identity.Role][role] = jsondoc.New("name", role, "displayName", "Portal administrator", "description", "Installs and configures addons")
	admins = d.Administrators(identity.Active)
	for _, name := range admins {
		user := d.Entries[identity.User][name]
		setList(user, "roles", append(user.Strings("roles"), role), nil)
	}
	return admins
}
