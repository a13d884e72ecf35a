package module

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/component/observe"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/module/drift"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/runlog"
)

func driftCommand() *cli.Command {
	return &cli.Command{
		Name: "drift", Args: "MODULE", Summary: "Show where a module's guest and services differ from its config",
		Example: "module-manager drift website", Complete: installedNames, Run: preview,
		Flags: []cli.Flag{environmentFlag(), cli.String("service", "only `PROVIDER:SERVICE`")},
	}
}

func reconcileCommand() *cli.Command {
	return &cli.Command{
		Name: "reconcile", Args: "MODULE", Summary: "Apply a module's config to the release that runs",
		Example: "module-manager reconcile website --apply", Complete: installedNames, Run: reconcile,
		Flags: append(append(outputFlags(), dataFlags()...), environmentFlag(),
			cli.Bool("apply", "make the changes; without this, only show the drift"), cli.Bool("allow-disruption", "permit downtime"),
			cli.Bool("no-services", "leave its services alone")),
	}
}

const unmanaged = "%s is skipped, since %s"

func preview(ctx context.Context, call *cli.Call) error {
	s, m, err := named(call)
	only := module.Dependency(call.String("service"))
	switch {
	case err != nil:
		return err
	case !m.Managed():
		return call.Printf(unmanaged, m.Name, m.Dormant())
	case module.WhyStopped(call.Env.Config, m.Name) != "":
		return call.Printf(unmanaged, m.Name, module.WhyStopped(call.Env.Config, m.Name))
	case only != "" && !slices.Contains(m.Dependencies(), only):
		return fmt.Errorf("module %q does not use %s, but %v", m.Name, only, m.Dependencies())
	}
	chain := &control.Chain{Steps: []control.Link{}}
	if only == "" {
		comparer := drift.New(call.Env.Config, s, observe.Inventory{})
		if m.HasGuest() { // any other module is compared without Proxmox, also while that is down
			if comparer, err = newComparer(ctx, call); err != nil {
				return err
			}
		}
		rows, err := comparer.Compare(m)
		if err != nil {
			call.Env.Log.Warnf("%s", err)
		}
		var edits strings.Builder
		if rows = rows.Only(drift.Edited, drift.Drifted); len(rows) > 0 {
			rows.Text(&edits)
		}
		chain.Note(m.Name, cli.PendingIf(len(rows.Only(drift.Drifted)) > 0), edits.String())
	}
	if !call.Bool("no-services") {
		session := lifecycle.Open(ctx, call.Env, s, "", lifecycle.Options{})
		defer session.Close()
		if err := session.Plan(ctx, chain, m, only); err != nil {
			return err
		}
	}
	return call.Finish(chain, chain.Status())
}

func reconcile(ctx context.Context, call *cli.Call) error {
	if !call.Bool("apply") {
		return preview(ctx, call)
	}
	return change(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		if !m.Managed() {
			return call.Printf(unmanaged, m.Name, m.Dormant())
		}
		result := session.Reconcile(ctx, m.Name, !call.Bool("no-services"))
		if result.Action == runlog.Skipped {
			return call.Printf(unmanaged, m.Name, result.Reason)
		}
		done := reconciled{
			Message:  strings.Join(append([]string{"reconciled " + m.Name}, result.Deferred...), "\ndeferred: "),
			Services: result.Services, Fault: result.Fault,
		}
		if result.IsFailure() {
			done.Message = fmt.Sprintf("module %q is not reconciled. %s", m.Name, result.Now())
			return errors.Join(call.Print(done), fmt.Errorf("%s: %s", m.Name, result.Reason))
		}
		return call.Print(done)
	})
}

// reconciled is the result of a reconcile that applied.
type reconciled struct {
	Message  string                 `json:"message"`
	Services []runlog.ServiceResult `json:"services,omitempty"`
	Fault    *engine.Fault          `json:"fault,omitempty"`
}

func (r reconciled) Text(w io.Writer) { fmt.Fprintln(w, r.Message) }
