package addon

import (
	"context"
	"fmt"
	"io"
	"time"

	"mothership/internal/addon/bearer"
	"mothership/internal/cli"
)

func ttlFlag() cli.Flag {
	return cli.Duration("ttl", "how long it is valid (default: 1h, at most 12h)")
}

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name: "token", Summary: "Print a short-lived admin bearer for the portal", Example: "addon-manager token --link",
		Flags: []cli.Flag{ttlFlag(), cli.Bool("link", "print a link that signs in with it")},
		Run:   func(ctx context.Context, call *cli.Call) error { return printToken(ctx, call, call.Bool("link")) },
	}
}

func linkCommand() *cli.Command {
	return &cli.Command{
		Name: "link", Summary: "Print a link that signs you in to the portal as an admin", Example: "addon-manager link",
		Flags: []cli.Flag{ttlFlag()},
		Run:   func(ctx context.Context, call *cli.Call) error { return printToken(ctx, call, true) },
	}
}

func printToken(ctx context.Context, call *cli.Call, asLink bool) error {
	life := time.Hour
	if call.IsSet("ttl") {
		life = call.Duration("ttl")
	}
	if life <= 0 || life > bearer.LongestLife {
		return cli.Usagef("--ttl must be more than 0 and at most %s", bearer.LongestLife)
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
	if asLink {
		text = link
	}
	return call.PrintAs(map[string]any{"token": token, "link": link, "expires": expires}, func(w io.Writer) { fmt.Fprintln(w, text) })
}
