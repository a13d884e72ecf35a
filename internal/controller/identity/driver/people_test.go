package driver

import (
	"fmt"
	"testing"

	"mothership/internal/controller/identity/api"
	"mothership/internal/engine"
	"mothership/internal/identity"
)

func TestDiffOfAUser(t *testing.T) {
	ours := api.Attributes{}.Marked(string(identity.Group))
	groups := map[string]api.Group{"1": {Name: "staff", Attributes: ours}, "2": {Name: "theirs"}, "3": {Name: "root", Superuser: true}}
	for name, c := range map[string]struct {
		spec identity.UserSpec
		user api.User
		want string
	}{
		"as declared":           {identity.UserSpec{State: identity.Active, Groups: []string{"staff"}}, api.User{Active: true, Groups: []string{"1"}}, " [] 0"},
		"joins a group":         {identity.UserSpec{State: identity.Active, Groups: []string{"staff"}}, api.User{Active: true}, "update [harmless] 0"},
		"leaves our group":      {identity.UserSpec{State: identity.Active}, api.User{Active: true, Groups: []string{"1"}}, "update [revokes-access] 0"},
		"keeps a foreign group": {identity.UserSpec{State: identity.Active}, api.User{Active: true, Groups: []string{"2"}}, " [] 0"},
		"is terminated":         {identity.UserSpec{State: identity.Terminated}, api.User{Active: true}, "delete [revokes-access] 0"},
		"the last admin stays":  {identity.UserSpec{State: identity.Terminated}, api.User{Active: true, Groups: []string{"3"}}, "manual [harmless] 0"},
		"renamed themselves":    {identity.UserSpec{State: identity.Active}, api.User{Active: true, Name: "Other"}, " [] 1"},
	} {
		p := &people{me: -1, byKey: groups, userSpecs: map[string]identity.UserSpec{"u": c.spec}, users: map[string]api.User{"u": c.user}}
		diff := p.Diff(engine.Node{Kind: identity.KindUser, Name: "u"}, &object{})
		if got := fmt.Sprint(diff.Action, " ", engine.NewStep(engine.Key{}, "", diff.Changes...).Effects, len(diff.Warnings)); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
