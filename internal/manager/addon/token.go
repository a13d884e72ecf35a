package addon

import (
	"context"
	"fmt"
	"io"
	"time"

	"mothership/internal/addon/bearer"
	"mothership/internal/cli"
)

// lifeOf reads --ttl.
func lifeOf(call *cli.Call, otherwise time.Duration) (time.Duration, error) {
	if !call.IsSet("ttl") {
		return otherwise, nil
	}
	life := call.Duration("ttl")
	if life <= 0 || life > bearer.LongestLife {
		return 0, cli.Usagef("--ttl must be more than 0 and at most %s", bearer.LongestLife)
	}
	return life, nil
}

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name: "token", Summary: "Print a short-lived admin bearer for the portal", Example: "addon-manager token --link",
		Flags: []cli.Flag{cli.Duration("ttl", "how long it is valid (default: 1h, at most 12h)"), cli.Bool("link", "print a link that signs in with it")},
		Run:   printToken,
	}
}

func printToken(ctx context.Context, call *cli.Call) error {
	life, err := lifeOf(call, time.Hour)
	if err != nil {
		return err
	}
	key, err := bearer.Key(ctx, call.Env.Config)
	if err != nil {
		return err
	}
	portal, expires := call.Env.Settings.Portal, time.Now().Add(life).Truncate(time.Second)
	token, err := bearer.Sign(key, cli.UserName(), portal.AdminRole, expires)
	if err != nil {
		return err
	}
	link := portal.Origin() + "/#token=" + token
	text := token
	if call.Bool("link") {
		text = link
	}
	return call.PrintAs(map[string]any{"token": token, "link": link, "expires": expires}, func(w io.Writer) { fmt.Fprintln(w, text) })
}
