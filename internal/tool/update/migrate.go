package update

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/migrate"
	"mothership/internal/tool/update/pipeline"
)

func migrateCommand() *cli.Command {
	return &cli.Command{
		Name: "migrate", Summary: "Run the config migrations that this site has not had yet",
		Example: "update-tappaas migrate --list\nupdate-tappaas migrate",
		Flags: []cli.Flag{
			cli.Bool("list", "list all migrations, and which ones the ledger has as applied"),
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
	var list []migrate.Migration
	var err error
	if call.Bool("list") || call.Bool("check") {
		list, err = chosenMigrations(ctx, call)
	} else {
		err = withRun(ctx, call, func(*pipeline.Run) (err error) {
			if err = migrate.Mend(call.Env); err == nil {
				list, err = chosenMigrations(ctx, call)
			}
			return err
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
			table.Row(w, m.Name, m.Status, m.Summary)
		}
		if len(list) == 0 {
			fmt.Fprintln(w, "nothing to migrate")
		}
	})
}

// chosenMigrations does what the flags ask, and returns the migrations that it concerned.
func chosenMigrations(ctx context.Context, call *cli.Call) ([]migrate.Migration, error) {
	env := call.Env
	s, err := env.Config.SiteIfAny()
	if err == nil && !call.Bool("list") {
		err = pipeline.Verify(env, s)
	}
	switch set, id := migrate.Current(env, s), runlog.NewID(time.Now()); {
	case err != nil:
		return nil, err
	case call.Bool("list"):
		return set.List(env.Config)
	case call.Bool("check"):
		return set.Check(ctx, env)
	case call.Bool("baseline"):
		return set.Baseline(env.Config)
	case call.IsSet("rerun"):
		return set.Rerun(ctx, env, id, call.String("rerun"))
	default:
		return set.Apply(ctx, env, id)
	}
}
