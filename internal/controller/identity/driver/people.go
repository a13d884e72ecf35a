// Package driver holds the two Authentik drivers of the engine: one for people, and one for an application.
package driver

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"mothership/internal/controller/identity/authentik"
	"mothership/internal/engine"
	"mothership/internal/host"
	"mothership/internal/identity"
)

// The drivers keep what they observed themselves, so an object has no state.
type (
	object = engine.Object[struct{}]
	work   = engine.Work[struct{}]
)

// Converge plans a graph of people or of one application, and with apply also does its steps.
func Converge(ctx context.Context, h host.Host, api authentik.Client, g engine.Graph, adopt, apply bool) (engine.Result, error) {
	p, app := &people{api: api}, &application{api: api, host: h, owner: g.Name}
	var d engine.Driver[struct{}] = p
	if g.Name != identity.People {
		d = app
	}
	result, err := engine.Converge(ctx, d, engine.Request{Graph: g, Adopt: adopt}, apply, engine.Options{Log: h.Log, Tries: 3})
	result.Notes = append(p.notes, app.notes(err == nil && result.OK())...)
	return result, err
}

// people prunes nothing: a user is deleted only for a node that says "terminated", and a group never.
type people struct {
	api        authentik.Client
	userSpecs  map[string]identity.UserSpec
	groupSpecs map[string]identity.GroupSpec
	users      map[string]authentik.User
	me         int // the token's own user
	notes      []string
	// remaining lists, for each way of being an administrator, who is one now and will still be.
	remaining [2][]string

	mu     sync.Mutex
	groups map[string]authentik.Group // by name
	byKey  map[string]authentik.Group // as observed
}

func (p *people) Kinds() []string { return []string{identity.KindGroup, identity.KindUser} }

func listGroups(ctx context.Context, api authentik.Client) (map[string]authentik.Group, error) {
	list, err := authentik.List[authentik.Group](ctx, api, "/core/groups/", url.Values{"include_users": {"false"}})
	groups := map[string]authentik.Group{}
	for _, group := range list {
		if groups[group.Name].Attributes.Kind() == "" { // older versions allow a name twice, and ours is then the one meant
			groups[group.Name] = group
		}
	}
	return groups, err
}

func (p *people) Observe(ctx context.Context, g engine.Graph) (objects []object, err error) {
	if err := p.decode(g); err != nil {
		return nil, err
	}
	var users []authentik.User
	var session struct{ User struct{ PK int } }
	var reads errgroup.Group
	reads.Go(func() (err error) { p.groups, err = listGroups(ctx, p.api); return err })
	reads.Go(func() error { return p.api.Call(ctx, http.MethodGet, "/core/users/me/", nil, &session) })
	reads.Go(func() (err error) {
		users, err = authentik.List[authentik.User](ctx, p.api, "/core/users/", url.Values{"include_groups": {"false"}})
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	p.me, p.users, p.byKey = session.User.PK, map[string]authentik.User{}, map[string]authentik.Group{}
	add := func(kind, name string, attributes authentik.Attributes) {
		o := object{Key: engine.Key{Kind: kind, Name: name}, Keep: true}
		if attributes.Kind() != "" {
			o.Owner = identity.People
		}
		objects = append(objects, o)
	}
	for name, group := range p.groups {
		p.byKey[group.PK] = group
		add(identity.KindGroup, name, group.Attributes)
	}
	for _, user := range users {
		p.users[user.Username] = user
		add(identity.KindUser, user.Username, user.Attributes)
		for way := range p.remaining {
			if p.isAdministrator(way, user, user.Active, user.Groups) && p.stays(way, user) {
				p.remaining[way] = append(p.remaining[way], user.Username)
			}
		}
	}
	return objects, nil
}

func (p *people) decode(g engine.Graph) (err error) {
	p.userSpecs, p.groupSpecs = map[string]identity.UserSpec{}, map[string]identity.GroupSpec{}
	for _, node := range g.Nodes {
		var user identity.UserSpec
		var group identity.GroupSpec
		if node.Kind == identity.KindUser {
			err = node.Decode(&user)
			p.userSpecs[node.Name] = user
		} else {
			err = node.Decode(&group)
			p.groupSpecs[node.Name] = group
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isAdministrator asks in one of two ways, since the site needs one of each: 0 for Authentik itself, 1 for the apps.
func (p *people) isAdministrator(way int, user authentik.User, active bool, groups []string) bool {
	return active && !strings.Contains(user.Type, "service_account") && slices.ContainsFunc(groups, func(key string) bool {
		group := p.byKey[key]
		return group.Superuser || way == 1 && slices.Contains(identity.AdminGroups, group.Name)
	})
}

func (p *people) stays(way int, user authentik.User) bool {
	spec, declared := p.userSpecs[user.Username]
	if !declared {
		return true
	}
	_, leave := p.memberships(spec, user)
	kept := slices.DeleteFunc(slices.Clone(user.Groups), func(key string) bool { return slices.Contains(leave, p.byKey[key].Name) })
	return p.isAdministrator(way, user, spec.State == identity.Active, kept)
}

// memberships names the groups to join and to leave. Only a role or group of the directory's is ever left.
func (p *people) memberships(spec identity.UserSpec, user authentik.User) (join, leave []string) {
	var have []string
	for _, key := range user.Groups {
		group := p.byKey[key]
		_, declared := p.groupSpecs[group.Name]
		kind := identity.Kind(group.Attributes.Kind())
		if have = append(have, group.Name); (kind == identity.Role || kind == identity.Group || kind != "" && declared) && !slices.Contains(spec.Groups, group.Name) {
			leave = append(leave, group.Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(spec.Groups), func(name string) bool { return slices.Contains(have, name) }), leave
}

func (p *people) Diff(node engine.Node, live *object) engine.Change {
	spec, user := p.userSpecs[node.Name], p.users[node.Name]
	switch {
	case live == nil && (node.Kind == identity.KindGroup || spec.State != identity.Terminated):
		return engine.Change{Action: engine.Create, Reasons: []string{node.Kind + " is missing"}}
	case live == nil || node.Kind == identity.KindGroup:
		return engine.Change{}
	}
	if refusal := p.lockout(spec, user); refusal != "" {
		return engine.Change{Action: engine.Manual, Reasons: []string{refusal}}
	}
	if spec.State == identity.Terminated {
		return engine.Change{Action: engine.Delete, Reasons: []string{"its state is terminated"}}
	}
	if user.Name != spec.DisplayName || !strings.EqualFold(user.Email, spec.Email) { // people may change these themselves
		p.notes = append(p.notes, fmt.Sprintf("warning: %s is %q <%s> in Authentik, and is left so", node.Name, user.Name, user.Email))
	}
	var reasons []string
	if user.Active != (spec.State == identity.Active) {
		reasons = append(reasons, "it becomes "+spec.State)
	}
	join, leave := p.memberships(spec, user)
	for i, groups := range [][]string{join, leave} {
		if len(groups) > 0 {
			reasons = append(reasons, []string{"joins ", "leaves "}[i]+strings.Join(groups, ", "))
		}
	}
	return engine.UpdateFor(reasons)
}

// lockout says why a change to a user would shut the owner, or this controller, out. A successor counts once it is in place.
func (p *people) lockout(spec identity.UserSpec, user authentik.User) string {
	if user.PK == p.me && (spec.State != identity.Active || p.isAdministrator(0, user, true, user.Groups) && !p.stays(0, user)) {
		return "the token that Mothership signs in with is this user's: give it another user's first"
	}
	for way, remaining := range p.remaining {
		if len(remaining) == 0 && p.isAdministrator(way, user, user.Active, user.Groups) {
			return identity.ErrLastAdministrator.Error() + ", and reconcile again"
		}
	}
	return ""
}

func (p *people) Do(ctx context.Context, w work) error {
	if w.Kind == identity.KindGroup {
		return p.doGroup(ctx, w)
	}
	spec, user := p.userSpecs[w.Name], p.users[w.Name]
	path, active := fmt.Sprintf("/core/users/%d/", user.PK), spec.State == identity.Active
	if spec.State == identity.Terminated {
		return p.api.Call(ctx, http.MethodDelete, path, nil, nil)
	}
	join, leave := p.memberships(spec, user)
	if w.Action == engine.Create {
		return p.api.Call(ctx, http.MethodPost, "/core/users/", authentik.Body{
			"username": w.Name, "name": spec.DisplayName, "email": spec.Email, "is_active": active, "groups": p.keys(join),
			"attributes": user.Attributes.Marked(string(identity.User)),
		}, nil)
	}
	if w.Adopt || user.Active != active {
		body := authentik.Body{"is_active": active, "attributes": user.Attributes.Marked(string(identity.User))}
		if err := p.api.Call(ctx, http.MethodPatch, path, body, nil); err != nil {
			return err
		}
	}
	// One call for each, and not the user's whole list, so that a foreign membership made meanwhile stays.
	for i, groups := range [][]string{join, leave} {
		for _, key := range p.keys(groups) {
			if err := p.api.Call(ctx, http.MethodPost, "/core/groups/"+key+[]string{"/add_user/", "/remove_user/"}[i], authentik.Body{"pk": user.PK}, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *people) keys(names []string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	keys := []string{}
	for _, name := range names {
		keys = append(keys, p.groups[name].PK)
	}
	return keys
}

func (p *people) doGroup(ctx context.Context, w work) error {
	p.mu.Lock()
	group := p.groups[w.Name]
	p.mu.Unlock()
	group, err := ensureGroup(ctx, p.api, w.Name, string(p.groupSpecs[w.Name].Kind), group)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.groups[w.Name] = group
	}
	return err
}

// ensureGroup marks a group as ours, or makes it if it has no key.
func ensureGroup(ctx context.Context, api authentik.Client, name, kind string, group authentik.Group) (authentik.Group, error) {
	body := authentik.Body{"name": name, "attributes": group.Attributes.Marked(kind)}
	if group.PK != "" {
		return group, api.Call(ctx, http.MethodPatch, "/core/groups/"+group.PK+"/", body, nil)
	}
	err := api.Call(ctx, http.MethodPost, "/core/groups/", body, &group)
	if err != nil { // it may have been made, and older versions would make it twice
		err = engine.FinalFault(engine.FaultOf(err).Reason, err)
	}
	return group, err
}
