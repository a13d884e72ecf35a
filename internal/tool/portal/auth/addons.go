package auth

import (
	"context"
	"net/http"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/action"
	"mothership/internal/addon/bearer"
	"mothership/internal/addon/signin"
	"mothership/internal/engine/recent"
)

// addonBearerAge is how long a paired device uses one bearer, which is a third of that bearer's life.
const addonBearerAge = 5 * time.Minute

// ForAddons returns the bearer that addons get for the user of a request. By then that bearer opens no admin route.
func (g *Guard) ForAddons(r *http.Request, user access.User) (string, error) {
	switch {
	case user.Unmarked:
		defer g.forget()
		g.store.Prune()
		return user.AddonBearer, g.store.Mark(user.ID, signin.Mark{Until: user.Expires})
	case user.Session != nil && user.Session.Paired:
		return g.forPaired(r, user)
	}
	return user.AddonBearer, nil
}

// forPaired asks the executor, since the portal cannot sign. Without one, a device has only the bearer that came with its link.
func (g *Guard) forPaired(r *http.Request, user access.User) (string, error) {
	stored, _ := g.addonBearers.LoadOrStore(user.ID, new(recent.Reading[string]))
	reading := stored.(*recent.Reading[string])
	ask := func() (string, error) {
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		var signed action.AddonBearer
		err := action.Client{RunDir: g.env.Settings.RunDir, Credential: access.CredentialOf(r)}.Ask(ctx, http.MethodPost, "/bearer", nil, &signed)
		return signed.Token, err
	}
	token, err := reading.Get(addonBearerAge, ask)
	if err != nil {
		token, err = reading.Get(checkedFor, ask)
	}
	if err == nil {
		return token, nil
	}
	if _, expired := bearer.Verify(g.env.Config, user.AddonBearer); expired != nil {
		return "", addon.Unseen.Errorf("this device gets no token for addons, because %w; or pair it again", err)
	}
	return user.AddonBearer, nil
}
