package module

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"mothership/internal/appstore"
	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/module/storeapp"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/workload/topology"
)

// appAt finds the folder of the app of a store that an argument names by its path, or by that of a file in there.
func appAt(argument string) (dir string, isApp bool) {
	dir, _ = filepath.Abs(argument) // a path that cannot be resolved is no app's
	if name := filepath.Base(dir); name == appstore.ConfigFile || name == appstore.ComposeFile {
		dir = filepath.Dir(dir)
	}
	return dir, isPath(argument) && appstore.IsApp(dir)
}

func releaseOf(entry module.Entry) (lifecycle.Installation, error) {
	release, err := entry.Release()
	return lifecycle.Installation{Release: release, Path: entry.Path}, err
}

// An adjustment changes the fields that a new module starts with.
type adjustment = func(fields *jsondoc.Object, resumed bool) error

func adjustmentOf(ctx context.Context, call *cli.Call, s site.Site, in lifecycle.Installation) (adjustment, error) {
	if in.Release.FromStore() {
		return prepareApp(ctx, call, s, in)
	}
	return func(fields *jsondoc.Object, resumed bool) error { return adjust(call, in, fields, resumed) }, nil
}

// prepareApp gets the owner's answers and consent for an app from a store, and returns what adjusts its fields.
// It runs before any lock is taken, since a question may stay open all night.
func prepareApp(ctx context.Context, call *cli.Call, s site.Site, in lifecycle.Installation) (adjustment, error) {
	d, err := newDraft(call, s, in)
	if err != nil {
		return nil, err
	}
	if err := d.askFields(ctx); err != nil {
		return nil, err
	}
	if err := storeapp.RequireAnswers(d.Module, d.dir, "add"); err != nil {
		return nil, err
	}
	p, err := d.preview(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := d.Domain(call.Env.Config, s); err != nil && p.Route != "" {
		return nil, fmt.Errorf("%s needs a name to be served under: give --domain, or publish its port with --proxyRoute false", d.Name)
	}
	if err := d.askConsent(storeapp.Unallowed(d.Module, p.Asks)); err != nil {
		return nil, err
	}
	if !d.app.Exposable && d.Fields.Bool(module.PublicAgreedField, false) {
		call.Env.Log.Warnf("its store does not think %s fit for the internet: 'mothership set %[1]s --access private' closes it", d.Name)
	}
	if d.app.Deprecated {
		call.Env.Log.Warnf("its store marks %s as deprecated, so it may get no more releases", d.Name)
	}
	return func(fields *jsondoc.Object, resumed bool) error {
		if err := adjust(call, in, fields, resumed); err != nil {
			return err
		}
		fields.Set(topology.VariablesField, d.Fields.Object(topology.VariablesField))
		if d.Fields.Has(module.AllowField) {
			fields.Set(module.AllowField, d.Fields.Get(module.AllowField))
		}
		return storeapp.KeepSecrets(call.Env.Config, d.app, module.Module{Name: d.Name, Doc: fields, Fields: fields})
	}, nil
}

// terminalOf returns the terminal from which a command can ask.
func terminalOf(call *cli.Call) (fd int, ok bool) {
	file, isFile := call.Stdin.(*os.File)
	if !isFile {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// askFields asks for each required field until its value fits. An empty answer ends the questions.
func (d draft) askFields(ctx context.Context) error {
	terminal, ok := terminalOf(d.call)
	for missing := storeapp.Unanswered(d.app, d.Module); ok && len(missing) > 0; missing = storeapp.Unanswered(d.app, d.Module) {
		answer, err := d.askField(ctx, terminal, missing[0])
		if err != nil || len(answer) == 0 {
			return err
		}
		if err := storeapp.Assign(d.Module, d.dir, missing[0].Variable, string(answer)); err != nil {
			d.call.Env.Log.Warnf("%s", err)
		}
	}
	return nil
}

func (d draft) askField(ctx context.Context, terminal int, field appstore.Field) ([]byte, error) {
	if field.IsSecret() {
		fmt.Fprintln(d.call.Env.Log.Writer(), storeapp.Describe(field))
		return askTwice(ctx, terminal, field.Variable)
	}
	return untilDone(ctx, func() ([]byte, error) { return []byte(d.call.Ask(storeapp.Describe(field) + ":")), nil })
}

func (d draft) askConsent(asks []storeapp.Ask) error {
	if len(asks) == 0 {
		return nil
	}
	wish := d.Name + " " + storeapp.Sentence(asks)
	if answer := strings.ToLower(d.call.Ask(wish + ". Allow that? [y/N]")); answer != "y" && answer != "yes" {
		return fmt.Errorf("%s. Nothing was changed: if you trust it with that, add %s", wish, problem.Shell(problem.AllowOptions(storeapp.Words(asks))...))
	}
	return assignAllowed(d.Fields, storeapp.Words(asks))
}

// assignAnswers is assignVariables for an app from a store.
func assignAnswers(fields *jsondoc.Object, dir string, pairs []string) error {
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return cli.Usagef("--var takes NAME=VALUE")
		}
		if err := storeapp.Assign(module.Module{Doc: fields, Fields: fields}, dir, name, value); err != nil {
			return cli.Usagef("--var: %s", err)
		}
	}
	return nil
}

// keepAppSecrets moves the passwords that were just set out of the fields of an app from a store.
func keepAppSecrets(root site.Root, m module.Module, dir string) error {
	if !m.FromStore() {
		return nil
	}
	app, err := appstore.Read(dir)
	if err != nil {
		return nil //nolint:nilerr // without its store it takes no variables, and its other fields can still be set
	}
	return storeapp.KeepSecrets(root, app, m)
}

// releaseWaits reports whether a command gives consent while a release waits for some. That release is then installed.
func releaseWaits(call *cli.Call, m module.Module) bool {
	failed := lifecycle.ReadState(call.Env.Config, m).Failed
	return call.IsSet("allow") && failed != nil && problem.WaitsForConsent(failed.Fault)
}

// newSecret makes a random value for a module's secret. That of an app from a store has the form that the store asks for.
func newSecret(m module.Module, name string) (string, error) {
	if !m.FromStore() {
		return rand.Text(), nil
	}
	app, err := appstore.Read(m.Source())
	if field, _ := app.Field(name); field.Type == appstore.Random {
		return field.Generate(storeapp.Values(m))
	}
	return rand.Text(), err
}
