package executor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/addon"
	"mothership/internal/addon/action"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site/mask"
	"mothership/internal/site/problem"
	"mothership/internal/status"
)

// A target is the subject of a request, as it is now.
type target struct {
	name   string
	module status.Module
	// faults are those that an acknowledgement would cover.
	faults []problem.Problem
	// users are the modules that depend on it.
	users []string
}

// basis is what a plan rests on.
func (t target) basis() string {
	var kinds []problem.Kind
	for _, p := range t.faults {
		kinds = append(kinds, p.Kind)
	}
	return fmt.Sprint(t.module.Generation, t.module.Version, t.module.State == status.Stopped, t.module.State == status.Updating, kinds, t.users)
}

func (e *executor) find(ctx context.Context, request action.Request) (target, error) {
	t := target{name: request.Subject}
	if t.name == "" {
		return target{name: "the site"}, nil
	}
	now := status.Now(ctx, e.env)
	if request.Verb == action.Ack {
		t.faults = slices.DeleteFunc(now.Problems, func(p problem.Problem) bool { return p.Subject != t.name || !p.IsFault() && p.Acked == nil })
		if len(t.faults) == 0 {
			return t, addon.Conflict.Errorf("%q has no open fault", t.name)
		}
		return t, nil
	}
	i := slices.IndexFunc(now.Modules, func(m status.Module) bool { return m.Name == t.name })
	if i < 0 {
		return t, addon.NotFound.Errorf("no module %q is installed", t.name)
	}
	modules, _, _ := module.List(e.env.Config) // the status reports what cannot be read
	t.module, t.users = now.Modules[i], module.Users(modules, t.name)
	return t, nil
}

// effects says what the action will do. A verb that has a preview is asked for it.
func (e *executor) effects(ctx context.Context, request action.Request, t target) ([]string, error) {
	say := func(format string) []string { return []string{fmt.Sprintf(format, t.name)} }
	span := fmt.Sprintf("This ends by itself in %d days.", request.Days)
	switch request.Verb {
	case action.Update:
		return e.updateEffects(ctx, request, t)
	case action.Rollback:
		return e.rollbackEffects(ctx, request)
	case action.Backup:
		return say("A backup is made of %s, with the site's config. Containers freeze for a snapshot, or stop for the backup if there is no room for one."), nil
	case action.Restart:
		return append(say("%s is stopped and started again, and is unreachable meanwhile. Its version and its data stay."), t.usersNote()...), nil
	case action.Stop:
		return append(say("%s is stopped, and stays stopped through nights and reboots until you start it. Its data stays."), t.usersNote()...), nil
	case action.Start:
		return say("%s is started, and is healed and updated again."), nil
	case action.Pin:
		return append(say("No new release or image reaches %s, not even a security fix. The nightly tests go on."), span), nil
	case action.Unpin:
		return say("The pin of %s ends, and the next run may update it."), nil
	}
	effects := say("These faults of %s no longer count against the site. Nothing is fixed.")
	for _, p := range t.faults {
		effects = append(effects, p.What)
	}
	return append(effects, span), nil
}

func (t target) usersNote() []string {
	if len(t.users) == 0 {
		return nil
	}
	return []string{"These modules use it, and may not work meanwhile: " + strings.Join(t.users, ", ") + "."}
}

func (e *executor) updateEffects(ctx context.Context, request action.Request, t target) ([]string, error) {
	if request.Subject != "" {
		return []string{
			fmt.Sprintf("The repository of %s is pulled, and the newest release there is installed, unless it is held or pinned.", t.name),
			"If anything changes, the app is stopped for a snapshot of its data. A release that fails its tests is rolled back.",
		}, nil
	}
	preview, err := e.preview(ctx, "update", "--dry-run")
	return []string{"The nightly run starts now, with whatever the repositories hold at that moment. This is what they hold now:", preview}, err
}

func (e *executor) rollbackEffects(ctx context.Context, request action.Request) ([]string, error) {
	args, _ := request.Args() // the caller has checked them
	preview, err := e.preview(ctx, append(args, "--dry-run", "--json")...)
	if err != nil {
		return nil, err
	}
	var plan struct{ Effects []string }
	err = json.Unmarshal([]byte(preview), &plan)
	return plan.Effects, err
}

// preview runs a command that changes nothing. Its refusal is the action's.
func (e *executor) preview(ctx context.Context, args ...string) (string, error) {
	cmd, err := mothership(ctx, e.env, args...)
	if err != nil {
		return "", err
	}
	var out, said bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &said
	masker := mask.For(e.env)
	if err := cmd.Run(); err != nil {
		lines := append([]string{err.Error()}, files.Lines(bytes.TrimSpace(said.Bytes()))...)
		return "", addon.Conflict.Errorf("%s", masker.Text(lines[len(lines)-1]))
	}
	return masker.Text(strings.TrimSpace(out.String())), nil
}
