package module

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
)

func pinCommand() *cli.Command {
	return &cli.Command{
		Name: "pin", Args: "[MODULE]", Summary: "Keep updates and new images away from a module, or from the whole site", Complete: installedNames,
		Example: "module-manager pin website --until 2w --reason 'the audit'\nmodule-manager pin --until 3d",
		Flags:   []cli.Flag{environmentFlag(), cli.String("until", site.UntilUsage), cli.String("reason", "why, as `TEXT`")},
		Run:     pin,
	}
}

func unpinCommand() *cli.Command {
	return &cli.Command{
		Name: "unpin", Args: "[MODULE]", Summary: "End the pin of a module, or of the whole site", Example: "module-manager unpin website",
		Flags: []cli.Flag{environmentFlag()}, Complete: installedNames, Run: unpin,
	}
}

func pin(ctx context.Context, call *cli.Call) (err error) {
	p := &module.Pin{By: cli.UserName(), At: time.Now(), Reason: call.String("reason")}
	if call.IsSet("until") {
		if p.Until, err = site.ParseUntil(call.String("until"), p.At); err != nil {
			return cli.Usagef("--until: %w", err)
		}
	}
	if !call.Args().Present() {
		return pinSite(ctx, call, p)
	}
	if call.Arg(0) == module.ControlPlane {
		return errors.New("the control plane follows its repository: hold that with 'mothership site repository hold', " +
			"or pin the whole site with 'mothership pin --until 7d'")
	}
	return change(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		if err := setPin(ctx, call, session, m, p); err != nil {
			return err
		}
		if p.Until.IsZero() {
			return call.Printf("%s is pinned: it is not updated or tested until 'mothership unpin %[1]s'", m.Name)
		}
		return call.Printf("%s is pinned until %s: it gets no new release or image, and is still tested every night", m.Name, site.ShowTime(p.Until))
	})
}

// pinSite needs an end, since a site that is pinned and forgotten gets no security fixes.
func pinSite(ctx context.Context, call *cli.Call, p *module.Pin) error {
	if p.Until.IsZero() {
		return cli.Usagef("a pin of the whole site needs an end, as in 'mothership pin --until 7d'; to pin one module, give its name")
	}
	if _, err := call.Env.Config.Site(); err != nil {
		return err
	}
	runs, err := runlog.LockOutRuns(call.Env) // a run that is under way would not heed the pin
	if err != nil {
		return err
	}
	defer runs.Release()
	if err := module.StorePin(ctx, call.Env.Config, "", p); err != nil {
		return err
	}
	return call.Printf("the site is pinned until %s: nothing is pulled, rebuilt or updated, and the modules are still tested every night",
		site.ShowTime(p.Until))
}

// setPin replaces a module's pin, or with nil removes it. A pin without an end lives in the module's file.
func setPin(ctx context.Context, call *cli.Call, session *lifecycle.Session, m module.Module, p *module.Pin) error {
	endless := p != nil && p.Until.IsZero()
	if endless {
		p.Reason = cmp.Or(p.Reason, "by "+p.By)
	}
	if err := module.StorePin(ctx, call.Env.Config, m.Name, p); err != nil || !endless && !m.Doc.Has(module.PinField) {
		return err
	}
	_, err := session.Edit(ctx, m.Name, func(fields *jsondoc.Object) error {
		if endless {
			fields.Set(module.PinField, p.Reason)
		} else {
			fields.Delete(module.PinField)
		}
		return nil
	})
	return err
}

func unpin(ctx context.Context, call *cli.Call) error {
	if !call.Args().Present() {
		return unpinSite(ctx, call)
	}
	return change(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		if err := setPin(ctx, call, session, m, nil); err != nil {
			return err
		}
		whole, err := module.SitePin(call.Env.Config, time.Now())
		if err != nil {
			return err
		}
		if whole != nil {
			return call.Printf("%s has no pin of its own, but the whole site is %s; end that with 'mothership unpin'", m.Name, whole)
		}
		return call.Printf("%s is updated again from the next run on", m.Name)
	})
}

func unpinSite(ctx context.Context, call *cli.Call) error {
	modules, err := readable(call)
	if err != nil {
		return err
	}
	pins, err := module.ReadPins(call.Env.Config, modules, time.Now())
	if err != nil {
		return err
	}
	message := "the site is not pinned"
	if pins.Site != nil {
		message = "the site is updated again from the next run on"
		if err := module.StorePin(ctx, call.Env.Config, "", nil); err != nil {
			return err
		}
	}
	if names := slices.Sorted(maps.Keys(pins.Modules)); len(names) > 0 {
		message += fmt.Sprintf("; these modules keep their own pin: %s", finding.Some(names))
	}
	return call.Printf("%s", message)
}
