package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/status"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Summary: "Show the site, its modules and its problems; exit 1 while a fault is open", Example: "health-manager status",
		Run: func(ctx context.Context, call *cli.Call) error {
			if _, err := call.Env.Config.Site(); !files.Exists(call.Env.Config.Path(site.SiteFile)) {
				return err
			}
			now := status.Now(ctx, call.Env)
			return call.Finish(now, cli.FailedUnless(now.OK))
		},
	}
}

const defaultAck = "1w"

func ackCommand() *cli.Command {
	return &cli.Command{
		Name: "ack", Args: "SUBJECT", Summary: "Acknowledge a subject's open faults, so that they do not count for a while",
		Example: "health-manager ack website --until 3d\nhealth-manager ack website --clear", Run: acknowledge,
		Flags: []cli.Flag{
			cli.String("until", "until `WHEN`: a date, a time, or a span such as 3d (default: "+defaultAck+")"),
			cli.Bool("clear", "let them count again now"),
		},
	}
}

func acknowledge(ctx context.Context, call *cli.Call) error {
	env, subject := call.Env, call.Arg(0)
	if call.Bool("clear") {
		if err := problem.StoreAck(ctx, env.Config, subject, nil); err != nil {
			return err
		}
		return call.Printf("%s is no longer acknowledged", subject)
	}
	until, err := site.ParseUntil(cmp.Or(call.String("until"), defaultAck), time.Now())
	if err != nil {
		return cli.Usagef("--until: %s", err)
	}
	ack := &problem.Ack{Until: until, By: cli.UserName()}
	var subjects []string
	for _, p := range status.Now(ctx, env).Problems {
		if !p.IsFault() && p.Acked == nil {
			continue
		}
		subjects = append(subjects, p.Subject)
		if p.Subject == subject {
			ack.Keys = append(ack.Keys, p.Key())
		}
	}
	if ack.Keys == nil {
		return fmt.Errorf("%q has no open fault%s", subject, finding.Choices(subject, slices.Compact(slices.Sorted(slices.Values(subjects)))))
	}
	if err := problem.StoreAck(ctx, env.Config, subject, ack); err != nil {
		return err
	}
	return call.Printf("the open faults of %s do not count until %s; a fault of another kind still does", subject, site.ShowTime(until))
}
