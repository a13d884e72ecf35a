package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/controller/identity/api"
	"mothership/internal/site/local"
)

func checks() []cli.Check {
	return []cli.Check{
		{Name: "Authentik answers", Run: func(ctx context.Context, env local.Env) error {
			client, err := api.New(env.Settings.Authentik)
			if err == nil {
				err = client.Call(ctx, http.MethodGet, "/core/users/me/", nil, new(any))
			}
			return err
		}},
		{Name: "makes and deletes a group and a user", Deep: true, Run: liveCheck},
	}
}

func liveCheck(ctx context.Context, env local.Env) error {
	client, err := api.New(env.Settings.Authentik)
	if err != nil {
		return err
	}
	name := "zztest-" + strings.ToLower(rand.Text()[:8])
	var group api.Group
	var user api.User
	if err := client.Call(ctx, http.MethodPost, "/core/groups/", api.Body{"name": name}, &group); err != nil {
		return err
	}
	err = client.Call(ctx, http.MethodPost, "/core/users/", api.Body{"username": name, "name": name, "is_active": false, "groups": []string{group.PK}}, &user)
	if err == nil {
		err = client.Call(ctx, http.MethodDelete, fmt.Sprintf("/core/users/%d/", user.PK), nil, nil)
	}
	return errors.Join(err, client.Call(ctx, http.MethodDelete, "/core/groups/"+group.PK+"/", nil, nil))
}
