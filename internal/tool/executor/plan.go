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
	"mothership/internal/cli/door"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site/mask"
	"mothership/internal/site/problem"
	"mothership/internal/status"
)

// needRunning are the verbs that skip or refuse a stopped module.
var needRunning = []action.Verb{action.Update, action.Restart, action.Run}

// effects says what the action will do. A verb that has a preview is asked for it.
func (e *executor) effects(ctx context.Context, request action.Request, t target) ([]string, error) {
	say := func(format string) []string { return []string{fmt.Sprintf(format, t.name)} }
	span := fmt.Sprintf("This ends by itself in %d days.", request.Days)
	if t.module.State == status.Stopped && slices.Contains(needRunning, request.Verb) {
		return nil, addon.Conflict.Errorf("%s is stopped, so nothing would happen: start it first", t.name)
	}
	switch request.Verb {
	case action.Update:
		return e.updateEffects(ctx, request, t)
	case action.Rollback:
		return e.rollbackEffects(ctx, request)
	case action.Backup:
		return say("A backup is made of %s, with the site's config. Containers freeze for a snapshot, or stop for the backup if there is no room for one."), nil
	case action.Restart:
		return downtimeEffects(request, t, say("%s is stopped and started again, and is unreachable meanwhile. Its version and its data stay."))
	case action.Stop:
		return downtimeEffects(request, t, say("%s is stopped, and stays stopped through nights and reboots until you start it. Its data stays."))
	case action.Run:
		return []string{"The job " + request.Job + " runs once, now. No snapshot is taken first, so what it changes stays, also if it fails."}, nil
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

// downtimeEffects adds who else is hit. It promises nothing that the command would refuse without --force.
func downtimeEffects(request action.Request, t target, effects []string) ([]string, error) {
	switch {
	case t.name == module.ControlPlane:
		return nil, addon.Conflict.Errorf("%s is this machine, so it has no %s", t.name, request.Verb)
	case t.foundation:
		return nil, addon.Conflict.Errorf("%s is a foundation module, and you may lose access to the site while it is down: run '%s' on the site's machine",
			t.name, problem.Command(string(request.Verb), t.name, "--force"))
	case len(t.users) > 0:
		effects = append(effects, "These modules use it, and may not work meanwhile: "+strings.Join(t.users, ", ")+".")
	}
	return effects, nil
}

func (e *executor) updateEffects(ctx context.Context, request action.Request, t target) ([]string, error) {
	if request.Subject != "" {
		return moduleUpdateEffects(t)
	}
	preview, err := e.preview(ctx, "update", "--dry-run")
	return []string{"The nightly run starts now, with whatever the repositories hold at that moment. This is what they hold now:", preview}, err
}

// moduleUpdateEffects refuses under a pin. The command would pass it, and the plan of a pin promises that no release comes.
func moduleUpdateEffects(t target) ([]string, error) {
	if t.pin != "" {
		return nil, addon.Conflict.Errorf("%s: unpin it first", strings.TrimSuffix(t.pin, "."))
	}
	pull := "The repository of " + t.name + " is pulled, and the newest release there is installed."
	if t.held {
		pull = "The repository of " + t.name + " is pulled, and a new release there is installed. The held one is not tried again."
	}
	return []string{pull, "If anything changes, the app is stopped for a snapshot of its data. A release that fails its tests is rolled back."}, nil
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
		return "", addon.Conflict.Errorf("%s", masker.Text(strings.TrimPrefix(lines[len(lines)-1], door.Name+": ")))
	}
	return masker.Text(strings.TrimSpace(out.String())), nil
}
