// Package backup is backup-manager: it owns where backups go and their policy, and has the controllers make, prove and restore them.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

func accessFlags(more ...cli.Flag) []cli.Flag {
	return append(more, cli.String("password-file", "the `FILE` that holds the repository's password"),
		cli.String("credentials-file", "a `FILE` of NAME=VALUE lines, with the login for S3 or a REST server"))
}

func offsiteFlag() cli.Flag { return cli.Bool("offsite", "the second, off-site repository") }

// Component declares backup-manager.
func Component() cli.Component {
	type flags = []cli.Flag
	commands := []*cli.Command{
		{
			Name: "init", Args: "REPOSITORY", Summary: "Say where backups go: a folder, sftp:, s3: or rest:. It prints the recovery sheet",
			Example: "backup-manager init /mnt/backup/office", Flags: accessFlags(offsiteFlag()), Run: initialize,
		},
		{Name: "sheet", Summary: "Print the recovery sheet again", Run: locked(printSheet)},
		{
			Name: "run", Args: "[MODULE]", Summary: "Back up the config root, and one module or all", Run: locked(run),
			Flags: flags{cli.Bool("accept-empty", "back up a volume that is empty, although it held files before")},
		},
		{Name: "nightly", Summary: "Make the backups that are due, check, prune, drill one module, and send the notices", Run: nightly},
		{
			Name: "list", Summary: "List each module's policy and backups", Run: show,
			Flags: flags{offsiteFlag(), cli.Bool("disabled-only", "only those without backups")},
		},
		{Name: "show", Args: "MODULE", Summary: "Show a module's policy and backups", Example: "backup-manager show shop", Flags: flags{offsiteFlag()}, Run: show},
		{Name: "resolve", Args: "MODULE", Summary: "Print a module's policy, and ask no repository", Example: "backup-manager resolve shop", Run: show},
		{
			Name: "restore", Args: "MODULE", Summary: "Bring a module back to a backup, or restore files to a folder",
			Example: "backup-manager restore shop --yes", Run: locked(restore), Flags: flags{
				cli.String("at", "the backup with this `ID` (default: the latest)"), cli.Strings("only", "restore only the volume or folder `NAME`"),
				cli.String("to", "write the files into the new folder `DIR`, and leave the app alone"), cli.Strings("path", "with --to, only this `PATH`"),
				offsiteFlag(), cli.Bool("yes", "do not ask"),
			},
		},
		{
			Name: "keep", Args: "MODULE", Summary: "Accept the folders that a recovery left as they were, and do not restore them",
			Example: "backup-manager keep shop", Run: locked(keep),
		},
		{Name: "drill", Args: "[MODULE]", Summary: "Prove the latest backup in a trial copy; by default the module that has waited longest", Run: locked(drill)},
		{
			Name: "recover", Args: "REPOSITORY", Summary: "Bring a whole site back on a machine that has none",
			Example: "backup-manager recover /mnt/backup/office --password-file password.txt", Run: recoverSite,
			Flags: accessFlags(cli.String("machine", "the `NAME` of the machine whose backups to use, if there are several"),
				cli.Strings("at", "use the backup `ID` in place of the latest of its module"), cli.Bool("yes", "do not ask")),
		},
		{
			Name: "check", Summary: "Read all the data in the repositories", Run: locked(check),
			Flags: flags{cli.Bool("repair", "drop what is broken, back up again, and mark the backups that are not whole")},
		},
		{Name: "prune", Summary: "Remove the backups that the retention no longer keeps", Run: locked(prune)},
		{Name: "validate", Summary: "Check the policies", Run: func(ctx context.Context, call *cli.Call) error { return call.Report(validate(ctx, call.Env)) }},
		{Name: "move", Args: "MODULE RUNTIME", Summary: "Do module-manager's move", Hidden: true, Run: locked(move)},
		{Name: "clean-up", Summary: "End what a killed backup or trial has left", Hidden: true, Run: locked(cleanUp)},
	}
	for _, command := range commands {
		command.Example = cmp.Or(command.Example, "backup-manager "+command.Name)
	}
	return cli.Component{Name: "backup-manager", Summary: "Back up the site, prove that it restores, and bring it back", Commands: commands, Validate: validate}
}

func cleanUp(ctx context.Context, s *session, _ *cli.Call) (err error) {
	for _, on := range topology.Runtimes {
		if on.IsInUse(s.env.Config) {
			_, problem := askOn(ctx, s.env, on, backup.RuntimeRequest{Action: backup.CleanUp})
			err = errors.Join(err, problem)
		}
	}
	return err
}

func validate(_ context.Context, env local.Env) (found finding.List) {
	s, _ := env.Config.SiteIfAny() // site-manager and module-manager report what cannot be read
	modules, _, _ := module.List(env.Config)
	policies := backup.NewPolicies(env.Config, s)
	for _, m := range modules {
		found = append(found, policies.Of(m).Check(env.Config.Path(module.File(m.Name)))...)
	}
	return found
}

// A listing is a policy with its backups, newest last.
type listing struct {
	backup.Policy
	Backups []backup.Entry `json:"backups"`
	Drill   *backup.Drill  `json:"drill,omitempty"`
}

// show is list, show and resolve.
func show(ctx context.Context, call *cli.Call) error {
	s, err := newSession(call.Env)
	if err != nil {
		return err
	}
	repository := new(repository)
	if s.setup.Has(backup.Main) && call.Name != "resolve" {
		repository = s.open(ctx, roleOf(call))
	}
	names := slices.Concat(module.Names(s.env.Config), repository.catalog.Subjects())
	subjects, _ := s.subjects("") // the status reports a record that cannot be read
	for _, subject := range subjects {
		names = append(names, subject.Name())
	}
	if name := call.Arg(0); name != "" && name != backup.SiteSubject && !slices.Contains(names, name) {
		return cmp.Or(repository.err, fmt.Errorf("there is no module or topology %q%s", name, finding.Suggest(name, names)))
	} else if name != "" {
		names = []string{name}
	}
	rows := []listing{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if policy := s.policies.Named(name); !policy.Enabled || !call.Bool("disabled-only") {
			rows = append(rows, listing{policy, append([]backup.Entry{}, repository.catalog.Of(name)...), s.state.Subject(name).Drill})
		}
	}
	if call.Arg(0) != "" {
		return cmp.Or(call.PrintAs(rows[0], rows[0].text), repository.err)
	}
	return cmp.Or(call.PrintAs(rows, func(w io.Writer) { listText(w, rows) }), repository.err)
}

func listText(w io.Writer, rows []listing) {
	table.Row(w, "MODULE", "ENABLED", "SCHEDULE", "RETENTION", "BACKUPS", "LATEST")
	for _, row := range rows {
		latest := ""
		if e := backup.Latest(row.Backups); e != nil {
			latest = e.Short() + " " + history.Time(e.At)
		}
		table.Row(w, row.Module, fmt.Sprint(row.Enabled), row.Schedule, row.Retention, fmt.Sprint(len(row.Backups)), latest)
	}
}

func (l listing) text(w io.Writer) {
	fmt.Fprintf(w, "%s: enabled: %t, schedule: %s, retention: %s\n", l.Module, l.Enabled, l.Schedule, l.Retention)
	if l.Drill != nil {
		fmt.Fprintf(w, "Last drill: %s, %s. %s\n", history.Time(l.Drill.At), l.Drill.Verdict, l.Drill.Why)
	}
	for _, e := range slices.Backward(l.Backups) {
		size := human(e.Bytes)
		if e.Damaged {
			size = "DAMAGED"
		}
		table.Row(w, e.Short(), history.Time(e.At), fmt.Sprint("generation ", e.Generation), e.Version, size)
	}
}
