package driver

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"mothership/internal/controller/identity/api"
	"mothership/internal/device/https"
	"mothership/internal/engine"
)

// tokenNotice is how long before its end a token is reported.
const tokenNotice = 14 * 24 * time.Hour

// endingToken returns a step for a person if Mothership's token is about to get a new key.
// Authentik does not say which of a user's tokens a request came with, so this is known only if all of them end soon.
func endingToken(ctx context.Context, client api.Client, username string) ([]object, error) {
	tokens, err := api.List[api.Token](ctx, client, "/core/tokens/", url.Values{"user__username": {username}, "intent": {"api"}})
	if https.Status(err) == http.StatusForbidden {
		return nil, nil
	}
	lasts := func(t api.Token) bool { return !t.Expiring || time.Until(t.Expires) > tokenNotice }
	if len(tokens) == 0 || slices.ContainsFunc(tokens, lasts) {
		return nil, err
	}
	last := slices.MaxFunc(tokens, func(a, b api.Token) int { return a.Expires.Compare(b.Expires) })
	return []object{{Key: engine.Key{Kind: "token", Name: last.Identifier}, Unwanted: fmt.Sprintf(
		"Mothership's token stops working by %s: in Authentik, edit it under Directory > Tokens and App passwords, and switch Expiring off",
		last.Expires.Local().Format("2006-01-02 15:04"),
	)}}, nil
}
