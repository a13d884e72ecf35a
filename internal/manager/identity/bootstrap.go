package identity

import (
	"context"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/identity"
)

func bootstrapCommand() *cli.Command {
	return &cli.Command{
		Name: "bootstrap", Summary: "Declare the first organization, its administrator, the group users and three roles",
		Example: "identity-manager bootstrap --org office --user owner --email owner@example.org",
		Flags: []cli.Flag{
			cli.String("org", "the organization's `NAME`"), cli.String("user", "the administrator's `NAME`"),
			cli.String("email", "the administrator's `ADDRESS`"), noReconcileFlag(),
		},
		Run: func(ctx context.Context, call *cli.Call) error {
			org, user, email := call.String("org"), call.String("user"), call.String("email")
			if org == "" || user == "" || email == "" {
				return cli.Usagef("give --org, --user and --email")
			}
			return edit(ctx, call, func(d identity.Directory) error {
				add := func(kind identity.Kind, name, displayName string, fields ...any) {
					if d.Entries[kind][name] == nil {
						d.Entries[kind][name] = jsondoc.New(append([]any{"name", name, "displayName", displayName}, fields...)...)
					}
				}
				if len(d.Entries[identity.User]) > 0 && d.Entries[identity.User][user] == nil {
					return fmt.Errorf("%s already has users: add one with 'mothership identity user add'", d.Dir)
				}
				add(identity.Role, "root", "Root", "description", "Runs the platform")
				add(identity.Role, "admin", "Administrator", "description", "Administers the apps")
				add(identity.Role, "user", "User", "description", "Uses the apps")
				add(identity.Organization, org, org, "type", "company", "owner", user)
				add(identity.Group, "users", "Users", "type", "team", "ownerOrg", org, "roles", []any{"user"})
				add(identity.User, user, user, "primaryEmail", email, "memberOf", []any{"users"}, "roles", []any{"admin", "root"})
				return nil
			})
		},
	}
}
