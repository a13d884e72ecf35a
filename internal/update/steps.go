package update

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"strconv"
	"time"

	"mothership/internal/cli"
	"mothership/internal/runlog"
	"mothership/internal/update/migrate"
	"mothership/internal/update/ownership"
	"mothership/internal/update/pipeline"
	"mothership/internal/update/privilege"
)

func refreshCommand() *cli.Command {
	return &cli.Command{
		Name: "refresh", Summary: "Pull every repository, link shared scripts and build the components that changed",
		Example: "update-tappaas refresh",
		Run: func(ctx context.Context, call *cli.Call) error {
			s, err := call.Host.Config.Site()
			if err != nil {
				return err
			}
			return withRun(ctx, call, func(*pipeline.Run) error {
				var result runlog.Result
				if err := pipeline.Refresh(ctx, call.Host, s, &result); err != nil {
					return err
				}
				code := cli.ExitOK
				if result.ControlPlane == runlog.Stale {
					code = cli.ExitStale
				}
				return call.Finish(refreshed{result.ControlPlane, result.Repositories, result.Components}, code)
			})
		},
	}
}

type refreshed struct {
	ControlPlane runlog.ControlPlane       `json:"control_plane"`
	Repositories []runlog.RepositoryResult `json:"repositories"`
	Components   []runlog.ComponentResult  `json:"components"`
}

func (r refreshed) Text(w io.Writer) {
	for _, c := range r.Components {
		cli.Row(w, c.Name, c.Action)
	}
	fmt.Fprintln(w, "control plane:", r.ControlPlane)
}

func migrateCommand() *cli.Command {
	return &cli.Command{
		Name: "migrate", Summary: "Run the config migrations that this site has not had yet",
		Example: "update-tappaas migrate --list\nupdate-tappaas migrate",
		Flags: []cli.Flag{
			cli.Bool("list", "list all migrations and what the ledger says of them"),
			cli.Bool("check", "ask the pending migrations what they would do, and write nothing"),
			cli.Bool("baseline", "enter the pending migrations in the ledger without running them"),
			cli.String("rerun", "run migration `NNNN` again"),
		},
		Run: runMigrate,
	}
}

func runMigrate(ctx context.Context, call *cli.Call) error {
	if len(call.LocalFlagNames()) > 1 {
		return cli.Usagef("give only one of --list, --check, --baseline and --rerun")
	}
	h := call.Host
	var list []migrate.Migration
	do := func(*pipeline.Run) error {
		s, err := h.Config.SiteIfAny()
		if err == nil && !call.Bool("list") {
			err = pipeline.Verify(h, s)
		}
		switch set, id := migrate.Current(h, s), runlog.NewID(time.Now()); {
		case err != nil:
		case call.Bool("list"):
			list, err = set.List(h.Config)
		case call.Bool("check"):
			list, err = set.Check(ctx, h)
		case call.Bool("baseline"):
			list, err = set.Baseline(h.Config)
		case call.IsSet("rerun"):
			list, err = set.Rerun(ctx, h, id, call.String("rerun"))
		default:
			list, err = set.Apply(ctx, h, id)
		}
		return err
	}
	var err error
	if call.Bool("list") || call.Bool("check") {
		err = do(nil)
	} else {
		err = withRun(ctx, call, func(run *pipeline.Run) error {
			if err := migrate.Mend(h); err != nil {
				return err
			}
			return do(run)
		})
	}
	if errors.Is(err, migrate.ErrUnknown) {
		return cli.WithCode(cli.ExitUsage, err)
	}
	if err != nil {
		return err
	}
	return call.PrintAs(list, func(w io.Writer) {
		for _, m := range list {
			cli.Row(w, m.Name, m.Status, m.Summary)
		}
		if len(list) == 0 {
			fmt.Fprintln(w, "nothing to migrate")
		}
	})
}

func repairOwnershipCommand() *cli.Command {
	return &cli.Command{
		Name: "repair-ownership", Summary: "As root, give the site's user back its config and checkouts",
		Example: "sudo update-tappaas repair-ownership",
		Flags:   []cli.Flag{cli.String("user", "the site's user `NAME` (default: tappaas)")}, Tolerant: true,
		Run: repairOwnership,
	}
}

func repairOwnership(_ context.Context, call *cli.Call) error {
	name := "tappaas"
	if call.IsSet("user") {
		name = call.String("user")
	}
	account, err := user.Lookup(name)
	switch {
	case os.Geteuid() != 0:
		return call.Printf("skipped: only root can change ownership")
	case errors.As(err, new(user.UnknownUserError)):
		return call.Printf("skipped: there is no user %q", name)
	case err != nil:
		return err
	}
	owner := ownership.Owner{Home: account.HomeDir}
	owner.UID, _ = strconv.Atoi(account.Uid) // always numbers on Linux
	owner.GID, _ = strconv.Atoi(account.Gid)
	changed, outside, err := ownership.Repair(owner, []string{call.Host.Config.Dir, call.Host.Settings.BinDir})
	if err := privilege.Lower(call.Host.Config.Dir); err != nil {
		return err
	}
	s, _ := call.Host.Config.Site() // the next step reports a site.json that cannot be read
	defer privilege.Raise()()
	for _, r := range s.Repositories {
		more, left, problem := ownership.Repair(owner, []string{r.Path})
		changed, outside, err = changed+more, append(outside, left...), errors.Join(err, problem)
	}
	for _, dir := range outside {
		call.Host.Log.Infof("%s is left alone: it is not beneath %s", dir, owner.Home)
	}
	if err != nil {
		return err
	}
	return call.Printf("files given back to %s: %d", name, changed)
}
