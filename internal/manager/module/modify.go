package module

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/proxy"
	"mothership/internal/site/problem"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

func modifyCommand() *cli.Command {
	return &cli.Command{
		Name: "modify", Args: "MODULE [FIELD=VALUE...]", Summary: "Change a module's fields, and apply them to the release that runs", Complete: installedNames,
		Example: "module-manager modify website memory=8192 --unset cores\nmodule-manager modify website --var greeting=Hello",
		Flags: append(append(updateFlags(), routeFlags()...), variableFlag(), imageFlag(), allowFlag(),
			cli.Strings("set", "set a field, as `FIELD=VALUE`; dots reach into objects, and a list is JSON or has commas"),
			cli.Strings("unset", "remove your value of `FIELD`; the release's value then applies"),
			cli.Bool("no-update", "only write the config; the next update applies it")),
		Run: modify,
	}
}

func modify(ctx context.Context, call *cli.Call) error {
	if len(assignments(call)) == 0 && !call.IsSet("unset") && !call.IsSet("var") && !call.IsSet("image") && !call.IsSet("allow") && !asksForRoute(call) {
		if call.Bool("no-update") {
			return cli.Usagef("give --set, --var or --unset")
		}
		return update(ctx, call)
	}
	var before, after module.Module
	err := change(ctx, call, func(session *lifecycle.Session, m module.Module) (err error) {
		before = m
		before.Fields = secret.WithValues(m) // so that putBack brings the secrets back too
		after, err = editFields(ctx, call, session, m)
		return err
	})
	if err == nil && asksForPrivate(call) {
		copyAccess(before.Fields, after.Fields) // putBack must not open it again
	}
	if err == nil && !call.Bool("no-update") {
		err = enforceAccess(ctx, call, after.Name)
	}
	switch {
	case err != nil:
		return err
	case !after.Managed():
		return call.Printf("changed %s; it is not updated, since %s", after.Name, after.Dormant())
	case module.WhyStopped(call.Env.Config, after.Name) != "":
		return call.Printf("changed %s, which is stopped; after 'mothership start %[1]s', the next update applies the change", after.Name)
	case call.Bool("no-update") || after.Name == module.ControlPlane:
		return call.Printf("changed %s; the next update applies it", after.Name)
	}
	var result runlog.ModuleResult
	err = changeInstance(ctx, call, after.Name, func(session *lifecycle.Session, m module.Module) error {
		if releaseWaits(call, m) {
			result = session.UpdateLocked(ctx, m.Name)
		} else {
			result = session.Reconcile(ctx, m.Name, true)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the change is saved, and not applied yet: %w", err)
	}
	if result.Action == runlog.RolledBack || isRouteRefused(call, after, result) || isWithdrawalRefused(call, result) { // or it would fail again every night
		if err := putBack(context.WithoutCancel(ctx), call, before); err != nil {
			return fmt.Errorf("the update failed (%s), and your change could not be undone: %w", result.Reason, err)
		}
		call.Env.Log.Warnf("your change to %s is undone too", before.Name)
		if asksForPrivate(call) && proxy.Serves(call.Env, after) {
			call.Env.Log.Warnf("%s stays private", before.Name)
		}
	} else if result.IsFailure() {
		call.Env.Log.Warnf("your change stays in %s", module.File(before.Name))
	}
	return finishUpdate(call, result)
}

// isWithdrawalRefused reports whether an app still asks for what the owner has just taken back. It then runs on with all that it had.
func isWithdrawalRefused(call *cli.Call, result runlog.ModuleResult) bool {
	return slices.Contains(call.StringSlice("unset"), module.AllowField) && problem.WaitsForConsent(result.Fault)
}

// assignments are the FIELD=VALUE pairs after the module's name, and those of --set.
func assignments(call *cli.Call) []string {
	return slices.Concat(call.Args().Tail(), call.StringSlice("set"))
}

// editFields writes the assignments, --var and --unset into the config, unless that adds an error.
func editFields(ctx context.Context, call *cli.Call, session *lifecycle.Session, m module.Module) (module.Module, error) {
	c, err := newChecker(call.Env, true)
	if err != nil {
		return m, err
	}
	path := call.Env.Config.Path(module.File(m.Name))
	known, _ := c.known(m)
	check := func(fields *jsondoc.Object) finding.List {
		return c.checkNew(path, module.Module{Name: m.Name, Doc: fields, Fields: fields})
	}
	dir, _ := m.Dir(c.site) // without its folder, the names of the variables are not checked
	return session.Edit(ctx, m.Name, finding.Guarded(check, func(fields *jsondoc.Object) error {
		if err := requireKnownFields(fields, known, dir, call.Args().Tail()); err != nil {
			return err
		}
		if err := assign(fields, known, assignments(call), call.StringSlice("unset")); err != nil {
			return err
		}
		if err := assignRoute(call, fields, false); err != nil {
			return err
		}
		if err := assignImages(call.Env.Config, m.Name, fields, call.StringSlice("image")); err != nil {
			return err
		}
		if err := assignAllowed(fields, call.StringSlice("allow")); err != nil {
			return err
		}
		if err := assignVariables(fields, dir, call.StringSlice("var")); err != nil {
			return err
		}
		return keepAppSecrets(call.Env.Config, module.Module{Name: m.Name, Doc: fields, Fields: fields}, dir)
	}))
}

// requireKnownFields refuses a FIELD=VALUE argument that would make a new field, since that is mostly a slip.
func requireKnownFields(fields *jsondoc.Object, known module.Known, dir string, pairs []string) error {
	for _, pair := range pairs {
		path, _, isPair := strings.Cut(pair, "=")
		key, _, _ := strings.Cut(path, ".")
		if !isPair || fields.Has(key) || known.Has(key) {
			continue
		}
		if variables, _ := topology.VariablesUsedIn(dir); slices.Contains(variables, key) {
			return cli.Usagef("%s is a variable of the module's topology: set it with --var %[1]s=VALUE", key)
		}
		return cli.Usagef("the module has no field %q%s; --set makes a new field", key, finding.Suggest(key, append(known.Names(), fields.Keys()...)))
	}
	return nil
}

func putBack(ctx context.Context, call *cli.Call, before module.Module) error {
	err := changeInstance(ctx, call, before.Name, func(session *lifecycle.Session, _ module.Module) error {
		_, err := session.Edit(ctx, before.Name, func(fields *jsondoc.Object) error { *fields = *before.Fields; return nil })
		return err
	})
	return errors.Join(err, enforceAccess(ctx, call, before.Name))
}
