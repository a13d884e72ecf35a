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
	"mothership/internal/site/outbox"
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
	// The outbox notes since when each fault is open, which tells it from a later fault. Nothing is sent.
	var now status.Status
	outbox.Open(env).Sync(ctx, func(before outbox.Summary) outbox.Report {
		now = status.Read(ctx, env, status.Sources{Before: before})
		return outbox.Report{Problems: now.Problems, Later: func(problem.Problem) bool { return true }}
	})
	ack := &problem.Ack{Until: until, By: cli.UserName(), At: time.Now(), Revisions: map[string]string{}}
	var subjects []string
	for _, p := range now.Problems {
		if !p.IsFault() && p.Acked == nil {
			continue
		}
		subjects = append(subjects, p.Subject)
		if p.Subject == subject {
			ack.Revisions[p.Key()] = p.Revision
		}
	}
	if len(ack.Revisions) == 0 {
		return fmt.Errorf("%q has no open fault%s", subject, finding.Choices(subject, slices.Compact(slices.Sorted(slices.Values(subjects)))))
	}
	if err := problem.StoreAck(ctx, env.Config, subject, ack); err != nil {
		return err
	}
	return call.Printf("the open faults of %s do not count until %s; a new fault still does", subject, site.ShowTime(until))
}
