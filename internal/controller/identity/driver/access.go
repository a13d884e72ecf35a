package driver

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"mothership/internal/controller/identity/api"
	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/identity"
)

// ourOrder starts the thousand orders that mark a binding as ours, since it has no field for an owner.
const ourOrder = 771000

func ours(b api.Binding) bool { return b.Order >= ourOrder && b.Order < ourOrder+1000 }

// admitted names the groups that may sign in.
func (a *application) admitted() []string {
	wanted := a.spec.Groups
	if len(wanted) == 0 {
		wanted = slices.DeleteFunc(slices.Clone(identity.DefaultGroups), func(name string) bool { return a.groups[name].PK == "" })
	}
	if len(wanted) == 0 {
		wanted = identity.DefaultGroups[:1]
	}
	if a.spec.AdminGroup != "" && !slices.Contains(wanted, a.spec.AdminGroup) {
		return append(slices.Clone(wanted), a.spec.AdminGroup)
	}
	return wanted
}

// unwanted lists the bindings of the other groups.
func (a *application) unwanted() []api.Binding {
	wanted := a.admitted()
	return slices.DeleteFunc(slices.Clone(a.bindings), func(b api.Binding) bool {
		return b.Group == "" || slices.ContainsFunc(wanted, func(name string) bool { return a.groups[name].PK == b.Group })
	})
}

func (a *application) groupOf(b api.Binding) string {
	for name, group := range a.groups {
		if group.PK == b.Group {
			return name
		}
	}
	return b.Group
}

func (a *application) accessParts() (parts []part, err error) {
	wanted := a.admitted()
	for _, name := range wanted {
		if a.groups[name].PK == "" && name != a.spec.AdminGroup {
			return nil, fmt.Errorf("the group %q, which may sign in, is not in Authentik%s: declare it, and run 'mothership identity reconcile --apply'",
				name, finding.Suggest(name, slices.Collect(maps.Keys(a.groups))))
		}
	}
	if admins := a.spec.AdminGroup; admins != "" && a.groups[admins].PK == "" {
		parts = append(parts, part{harmless("group %s is made", admins), func(ctx context.Context) (err error) {
			a.groups[admins], err = ensureGroup(ctx, a.client, admins, "module-admins", api.Group{})
			return err
		}})
	}
	for i, name := range wanted {
		if !slices.ContainsFunc(a.bindings, func(b api.Binding) bool { return b.Group != "" && b.Group == a.groups[name].PK }) {
			parts = append(parts, part{harmless("%s may sign in", name), func(ctx context.Context) error {
				return a.client.Call(ctx, http.MethodPost, "/policies/bindings/", api.Body{"target": a.app.PK, "group": a.groups[name].PK, "order": ourOrder + i%1000}, nil)
			}})
		}
	}
	for _, b := range a.unwanted() {
		if ours(b) {
			parts = append(parts, part{engine.Describe(engine.RevokesAccess, "%s may no longer sign in", a.groupOf(b)), func(ctx context.Context) error {
				return a.client.Call(ctx, http.MethodDelete, "/policies/bindings/"+b.PK+"/", nil, nil)
			}})
		}
	}
	return parts, nil
}

// foreignBindings warns of the groups that someone else has bound.
func (a *application) foreignBindings() (notes []string) {
	for _, b := range a.unwanted() {
		if !ours(b) && a.spec.URL != "" {
			notes = append(notes, fmt.Sprintf("Group %s is not listed for %s. Its binding was made in Authentik, and stays until it is deleted there.", a.groupOf(b), a.slug))
		}
	}
	return notes
}
