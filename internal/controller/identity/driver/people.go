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

	"mothership/internal/controller/identity/api"
	"mothership/internal/engine"
	"mothership/internal/identity"
)

// people prunes nothing: a user is deleted only for a node that says "terminated", and a group never.
type people struct {
	client     api.Client
	userSpecs  map[string]identity.UserSpec
	groupSpecs map[string]identity.GroupSpec
	users      map[string]api.User
	me         int // the token's own user

	// remaining marks the realms in which someone is an administrator now and will still be.
	remaining map[realm]bool

	mu     sync.Mutex
	groups map[string]api.Group // by name
	byKey  map[string]api.Group // as observed
}

func (p *people) Kinds() []string { return []string{identity.KindGroup, identity.KindUser} }

func (p *people) Locks(engine.Graph) []string { return []string{"people"} }

func (p *people) Observe(ctx context.Context, g engine.Graph) (objects []object, err error) {
	if err := p.decode(g); err != nil {
		return nil, err
	}
	var users []api.User
	var session struct {
		User struct {
			PK       int
			Username string
		}
	}
	var reads errgroup.Group
	reads.Go(func() (err error) { p.groups, err = listGroups(ctx, p.client); return err })
	reads.Go(func() (err error) {
		if err = p.client.Call(ctx, http.MethodGet, "/core/users/me/", nil, &session); err == nil {
			objects, err = endingToken(ctx, p.client, session.User.Username)
		}
		return err
	})
	reads.Go(func() (err error) {
		users, err = api.List[api.User](ctx, p.client, "/core/users/", url.Values{"include_groups": {"false"}})
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	p.me, p.users, p.byKey = session.User.PK, map[string]api.User{}, map[string]api.Group{}
	add := func(kind, name string, attributes api.Attributes) {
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
		for _, r := range realms {
			p.remaining[r] = p.remaining[r] || p.isAdministrator(r, user, user.Active, user.Groups) && p.stays(r, user)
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

// memberships names the groups to join and to leave. Only a role or group of the directory's is ever left.
func (p *people) memberships(spec identity.UserSpec, user api.User) (join, leave []string) {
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

func (p *people) Diff(node engine.Node, live *object) engine.Diff {
	spec, user := p.userSpecs[node.Name], p.users[node.Name]
	switch {
	case live == nil && (node.Kind == identity.KindGroup || spec.State != identity.Terminated):
		return engine.Missing(node.Kind)
	case live == nil || node.Kind == identity.KindGroup:
		return engine.Diff{}
	}
	if refusal := p.lockout(spec, user); refusal != "" {
		return engine.ByHand("%s", refusal)
	}
	if spec.State == identity.Terminated {
		return engine.Diff{Action: engine.Delete, Changes: []engine.Change{engine.Describe(engine.RevokesAccess, "its state is terminated")}}
	}
	diff := engine.UpdateFor(p.userChanges(spec, user)...)
	if user.Name != spec.DisplayName || !strings.EqualFold(user.Email, spec.Email) { // people may change these themselves
		diff.Warnings = []string{fmt.Sprintf("%s is %q <%s> in Authentik, and is left so", node.Name, user.Name, user.Email)}
	}
	return diff
}

func (p *people) userChanges(spec identity.UserSpec, user api.User) (changes []engine.Change) {
	switch active := spec.State == identity.Active; {
	case active && !user.Active:
		changes = append(changes, harmless("it becomes %s", spec.State))
	case !active && user.Active:
		changes = append(changes, engine.Describe(engine.RevokesAccess, "it becomes %s", spec.State))
	}
	join, leave := p.memberships(spec, user)
	if len(join) > 0 {
		changes = append(changes, harmless("joins %s", strings.Join(join, ", ")))
	}
	if len(leave) > 0 {
		changes = append(changes, engine.Describe(engine.RevokesAccess, "leaves %s", strings.Join(leave, ", ")))
	}
	return changes
}

func (p *people) Do(ctx context.Context, w work) error {
	if w.Kind == identity.KindGroup {
		return p.doGroup(ctx, w)
	}
	spec, user := p.userSpecs[w.Name], p.users[w.Name]
	path, active := fmt.Sprintf("/core/users/%d/", user.PK), spec.State == identity.Active
	if spec.State == identity.Terminated {
		return p.client.Call(ctx, http.MethodDelete, path, nil, nil)
	}
	join, leave := p.memberships(spec, user)
	if w.Action == engine.Create {
		return p.client.Call(ctx, http.MethodPost, "/core/users/", api.Body{
			"username": w.Name, "name": spec.DisplayName, "email": spec.Email, "is_active": active, "groups": p.keys(join),
			"attributes": user.Attributes.Marked(string(identity.User)),
		}, nil)
	}
	if w.Adopt || user.Active != active {
		body := api.Body{"is_active": active, "attributes": user.Attributes.Marked(string(identity.User))}
		if err := p.client.Call(ctx, http.MethodPatch, path, body, nil); err != nil {
			return err
		}
	}
	if err := p.changeMemberships(ctx, "add_user", user, join); err != nil {
		return err
	}
	return p.changeMemberships(ctx, "remove_user", user, leave)
}

// changeMemberships makes one call for each group, and does not write the user's whole list, so that a foreign membership made meanwhile stays.
func (p *people) changeMemberships(ctx context.Context, action string, user api.User, groups []string) error {
	for _, key := range p.keys(groups) {
		if err := p.client.Call(ctx, http.MethodPost, "/core/groups/"+key+"/"+action+"/", api.Body{"pk": user.PK}, nil); err != nil {
			return err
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
	group, err := ensureGroup(ctx, p.client, w.Name, string(p.groupSpecs[w.Name].Kind), group)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.groups[w.Name] = group
	}
	return err
}
