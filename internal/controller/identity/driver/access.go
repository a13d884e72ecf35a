package driver

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"mothership/internal/controller/identity/authentik"
	"mothership/internal/finding"
	"mothership/internal/identity"
)

func (a *application) accessParts() (parts []part, err error) {
	wanted := a.spec.Groups
	if len(wanted) == 0 {
		wanted = slices.DeleteFunc(slices.Clone(identity.DefaultGroups), func(name string) bool { return a.groups[name].PK == "" })
	}
	if len(wanted) == 0 {
		wanted = identity.DefaultGroups[:1]
	}
	for _, name := range wanted {
		if a.groups[name].PK == "" {
			return nil, fmt.Errorf("the group %q, which may sign in, is not in Authentik%s: declare it, and run 'identity-manager reconcile --apply'",
				name, finding.Suggest(name, slices.Collect(maps.Keys(a.groups))))
		}
	}
	if admins := a.spec.AdminGroup; admins != "" {
		if wanted = append(slices.Clone(wanted), admins); a.groups[admins].PK == "" {
			parts = append(parts, part{"group " + admins + " is made", func(ctx context.Context) (err error) {
				a.groups[admins], err = ensureGroup(ctx, a.api, admins, "module-admins", authentik.Group{})
				return err
			}})
		}
	}
	for i, name := range wanted {
		if !slices.ContainsFunc(a.bindings, func(b authentik.Binding) bool { return b.Group != "" && b.Group == a.groups[name].PK }) {
			parts = append(parts, part{name + " may sign in", func(ctx context.Context) error {
				return a.api.Call(ctx, http.MethodPost, "/policies/bindings/", authentik.Body{"target": a.app.PK, "group": a.groups[name].PK, "order": i}, nil)
			}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.groups)) {
		group := a.groups[name]
		i := slices.IndexFunc(a.bindings, func(b authentik.Binding) bool { return b.Group == group.PK })
		if i >= 0 && group.Attributes.Kind() != "" && !slices.Contains(wanted, name) {
			parts = append(parts, part{name + " may no longer sign in", func(ctx context.Context) error {
				return a.api.Call(ctx, http.MethodDelete, "/policies/bindings/"+a.bindings[i].PK+"/", nil, nil)
			}})
		}
	}
	return parts, nil
}
