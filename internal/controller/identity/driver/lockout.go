package driver

import (
	"slices"
	"strings"

	"mothership/internal/controller/identity/api"
	"mothership/internal/identity"
)

// A realm is what someone administers. The site needs an administrator of each.
type realm int

const (
	ofAuthentik realm = iota
	ofApps
)

var realms = []realm{ofAuthentik, ofApps}

func (p *people) isAdministrator(r realm, user api.User, active bool, groups []string) bool {
	return active && !strings.Contains(user.Type, "service_account") && slices.ContainsFunc(groups, func(key string) bool {
		group := p.byKey[key]
		return group.Superuser || r == ofApps && slices.Contains(identity.AdminGroups, group.Name)
	})
}

func (p *people) stays(r realm, user api.User) bool {
	spec, declared := p.userSpecs[user.Username]
	if !declared {
		return true
	}
	_, leave := p.memberships(spec, user)
	kept := slices.DeleteFunc(slices.Clone(user.Groups), func(key string) bool { return slices.Contains(leave, p.byKey[key].Name) })
	return p.isAdministrator(r, user, spec.State == identity.Active, kept)
}

// lockout says why a change to a user would shut the owner, or this controller, out. A successor counts once it is in place.
func (p *people) lockout(spec identity.UserSpec, user api.User) string {
	if user.PK == p.me && (spec.State != identity.Active || p.isAdministrator(ofAuthentik, user, true, user.Groups) && !p.stays(ofAuthentik, user)) {
		return "the token that Mothership signs in with is this user's: give it another user's first"
	}
	for _, r := range realms {
		if !p.remaining[r] && p.isAdministrator(r, user, user.Active, user.Groups) {
			return identity.ErrLastAdministrator.Error() + ", and reconcile again"
		}
	}
	return ""
}
