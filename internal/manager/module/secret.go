package module

import (
	"cmp"
	"context"

	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files/finding"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/secret"
)

func secretCommand() *cli.Command {
	changeFlags := func(more ...cli.Flag) []cli.Flag {
		return slices.Concat(more, outputFlags(), []cli.Flag{environmentFlag()})
	}
	return &cli.Command{
		Name: "secret", Summary: "List, show, set and rotate a module's passwords and keys",
		Commands: []*cli.Command{
			{
				Name: "list", Args: "MODULE", Summary: "List a module's secrets, without their values", Example: "module-manager secret list shop",
				Flags: []cli.Flag{environmentFlag()}, Complete: installedNames, Run: listSecrets,
			},
			{
				Name: "show", Args: "MODULE [NAME]", Summary: "Print the value of a secret", Example: "module-manager secret show shop api-key",
				Flags: []cli.Flag{environmentFlag()}, Complete: installedNames, Run: showSecret,
			},
			{
				// Further arguments are taken only to refuse them without printing them.
				Name: "set", Args: "MODULE NAME [...]", Summary: "Set a secret from a prompt, standard input or a file, and apply it as an update",
				Example:  "module-manager secret set shop api-key --file api-key.txt",
				Flags:    changeFlags(cli.String("file", "read the value from `FILE`"), cli.Bool("new", "add a secret whose name is close to that of another")),
				Complete: installedNames, Run: setSecret,
			},
			{
				Name: "rotate", Args: "MODULE [NAME]", Summary: "Give a secret a new random value, and apply it as an update",
				Example: "module-manager secret rotate shop api-key", Flags: changeFlags(), Complete: installedNames, Run: rotateSecret,
			},
		},
	}
}

// secretsOf lists the secrets of the named module. It takes no lock.
func secretsOf(ctx context.Context, call *cli.Call, further ...string) (module.Module, []secret.Entry, error) {
	s, m, err := named(call)
	if err != nil {
		return m, nil, err
	}
	session := open(ctx, call, s)
	defer session.Close()
	entries, err := session.Secrets(m, further...)
	return m, entries, err
}

func listSecrets(ctx context.Context, call *cli.Call) error {
	m, entries, err := secretsOf(ctx, call)
	if err != nil {
		return err
	}
	return call.PrintAs(entries, func(w io.Writer) {
		if len(entries) == 0 {
			fmt.Fprintf(w, "%s has no secrets\n", m.Name)
			return
		}
		table.Row(w, "NAME", "ORIGIN", "USED BY")
		for _, e := range entries {
			table.Row(w, e.Name, string(e.Origin), cmp.Or(strings.Join(e.UsedBy, ", "), "no container"))
		}
	})
}

func secretNames(entries []secret.Entry) (names []string) {
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return names
}

// namedSecret finds the secret that the second argument names. A module's only secret needs no name.
func namedSecret(ctx context.Context, call *cli.Call) (module.Module, secret.Entry, error) {
	m, entries, err := secretsOf(ctx, call)
	name, names := call.Arg(1), secretNames(entries)
	switch i := slices.Index(names, name); {
	case err != nil:
	case i >= 0:
		return m, entries[i], nil
	case len(entries) == 0:
		err = fmt.Errorf("module %q has no secrets", m.Name)
	case name == "" && len(entries) == 1:
		return m, entries[0], nil
	case name == "":
		err = cli.Usagef("name one of the secrets of %s: %s", m.Name, strings.Join(names, ", "))
	default:
		err = fmt.Errorf("module %q has no secret %q%s", m.Name, name, cmp.Or(finding.Suggest(name, names), "; it has "+strings.Join(names, ", ")))
	}
	return m, secret.Entry{}, err
}

func showSecret(ctx context.Context, call *cli.Call) error {
	m, entry, err := namedSecret(ctx, call)
	if err != nil {
		return err
	}
	value, err := entry.Value()
	if err != nil {
		return err
	}
	if lifecycle.HasAttempt(call.Env.Config, m.Name) {
		call.Env.Log.Warnf("an update of %s has not ended, so this value may still go back", m.Name)
	}
	if call.Bool("json") {
		return call.PrintJSON(map[string]string{"name": entry.Name, "value": value})
	}
	_, err = fmt.Fprintln(call.Stdout, value) // not as a table, which would change a tab
	return err
}

func rotateSecret(ctx context.Context, call *cli.Call) error {
	m, entry, err := namedSecret(ctx, call)
	if err != nil {
		return err
	}
	value, err := newSecret(m, entry.Name)
	if err != nil {
		return err
	}
	return applySecret(ctx, call, m.Name, entry, value)
}

func setSecret(ctx context.Context, call *cli.Call) error {
	name := call.Arg(1)
	if call.Args().Len() > 2 || strings.Contains(name, "=") {
		return cli.Usagef("a secret is never taken from the command line, which other users can see: leave the value out to be asked, or pass --file FILE")
	}
	if err := secret.CheckName(name); err != nil {
		return err
	}
	m, entries, err := secretsOf(ctx, call, name)
	if err != nil {
		return err
	}
	entry := secret.Entry{Name: name, Origin: secret.Given, Path: secret.GivenPath(call.Env.Config, m.Name, name)}
	if i := slices.Index(secretNames(entries), name); i >= 0 {
		entry = entries[i]
	} else if similar := finding.Suggest(name, secretNames(entries)); similar != "" && !call.Bool("new") {
		return cli.Usagef("module %q has no secret %q%s; to add it, pass --new", m.Name, name, similar)
	} else {
		call.Env.Log.Warnf("%s is a new secret of %s", name, m.Name)
	}
	value, err := readSecretValue(ctx, call, entry)
	if err != nil {
		return err
	}
	return applySecret(ctx, call, m.Name, entry, value)
}

func applySecret(ctx context.Context, call *cli.Call, name string, entry secret.Entry, value string) error {
	var result runlog.ModuleResult
	err := changeInstance(ctx, call, name, func(session *lifecycle.Session, m module.Module) error {
		result = session.SetSecret(ctx, m.Name, entry, value)
		return nil
	})
	if err != nil {
		return err
	}
	if result.Action == runlog.Skipped {
		return fmt.Errorf("the secret %s of %s is not changed, since %s", entry.Name, name, result.Reason)
	}
	if entry.Origin == secret.Plain {
		entry.Origin = secret.Given
	}
	switch now, _ := entry.Value(); {
	case lifecycle.HasAttempt(call.Env.Config, name):
		call.Env.Log.Warnf("the change of the secret %s has not ended: run 'mothership module recover %s'", entry.Name, name)
	case now != value:
		call.Env.Log.Warnf("the secret %s keeps its earlier value", entry.Name)
	case !result.NoChange:
		call.Env.Log.Infof("the secret %s has its new value; to see it, run 'mothership secret show %s %[1]s'", entry.Name, name)
	}
	return finishUpdate(call, result)
}
