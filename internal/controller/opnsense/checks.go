package opnsense

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/google/uuid"

	"mothership/internal/cli"
	"mothership/internal/controller/opnsense/api"
	"mothership/internal/network/firewall"
	"mothership/internal/site/local"
)

func checks() []cli.Check {
	return []cli.Check{
		{Name: "OPNsense answers", Run: func(ctx context.Context, env local.Env) error {
			client, err := api.New(env.Settings.OPNsense)
			if err == nil {
				_, err = client.Interfaces(ctx)
			}
			return err
		}},
		{Name: "saves and deletes a rule that is switched off", Deep: true, Run: liveCheck},
	}
}

// liveCheck reloads nothing, so no packet ever meets its rule.
func liveCheck(ctx context.Context, env local.Env) error {
	client, err := api.New(env.Settings.OPNsense)
	if err != nil {
		return err
	}
	id, rule := uuid.NewString(), firewall.Fields{"enabled": "0", "action": "block", "source_net": "192.0.2.1", "description": "zztest-" + rand.Text()[:8]}
	return errors.Join(client.Post(ctx, "firewall/filter/set_rule/"+id, map[string]any{"rule": rule}), client.Post(ctx, "firewall/filter/del_rule/"+id, nil))
}
