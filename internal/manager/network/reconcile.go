package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/network"
	"mothership/internal/site/local"
)

// An outcome is one plane's plan, or what became of it.
type outcome struct {
	Plane string `json:"plane"`
	// Error says why the plane could not be read at all.
	Error string `json:"error,omitempty"`
	engine.Result

	plane network.Plane
}

func (o *outcome) agrees() bool { return o.Error == "" && o.OK() }

func (o *outcome) failed() bool {
	return o.Error != "" || slices.ContainsFunc(o.Steps, func(s engine.Step) bool {
		return s.Status == engine.Failed || s.Fault != nil && s.Fault.Reason == engine.FaultUnreadable
	})
}

// A report is the whole network's.
type report struct {
	Applied bool       `json:"applied"`
	Agrees  bool       `json:"agrees"`
	Summary string     `json:"summary"`
	Planes  []*outcome `json:"planes"`
}

func (r *report) Text(w io.Writer) {
	for _, o := range r.Planes {
		if o.Error == "" || len(o.Steps) > 0 {
			o.Text(w)
		}
		if o.Error != "" {
			fmt.Fprintf(w, "%s: FAILED: %s\n", o.Graph, o.Error)
		}
	}
	fmt.Fprintln(w, r.Summary)
}

func (r *report) behind() (names []string) {
	for _, o := range r.Planes {
		if !o.agrees() {
			names = append(names, o.Graph)
		}
	}
	return names
}

func reconcile(ctx context.Context, call *cli.Call) error {
	env, names, r := call.Env, network.PlaneNames, &report{Applied: call.Bool("apply")}
	if only := call.String("only"); only != "" && !slices.Contains(names, only) {
		return cli.Usagef("--only is one of %s", strings.Join(names, ", "))
	} else if only != "" {
		names = []string{only}
	}
	if !files.Exists(zonesPath(call)) && !call.IsSet("only") {
		return call.Printf("skipped: the site has no zones; 'mothership network init' makes them")
	}
	if r.Applied {
		lock, err := network.Lock(ctx, env.Config)
		if err != nil {
			return err
		}
		defer lock.Release()
	}
	n, err := network.Load(ctx, env)
	if err != nil {
		return err
	}
	if err := n.CutsOff(); err != nil && !call.Bool("force") {
		return err
	}
	if err := r.plan(ctx, env, n, names, call.Bool("adopt")); err != nil {
		return err
	}
	if r.Applied {
		if err := errors.Join(n.Record(false), writeEffective(ctx, call)); err != nil {
			return err
		}
		if r.apply(ctx, env); r.behind() == nil && !call.IsSet("only") {
			err = n.Record(true)
		}
	}
	return cmp.Or(err, call.Finish(r, r.conclude()))
}

// plan reads all planes at once.
func (r *report) plan(ctx context.Context, env local.Env, n *network.Network, names []string, adopt bool) error {
	var reads sync.WaitGroup
	for _, name := range names {
		o := &outcome{Plane: name}
		r.Planes = append(r.Planes, o)
		reads.Go(func() {
			var err error
			if o.plane, err = n.Plane(name); err == nil {
				o.plane.Request.Adopt = adopt && name == network.Firewall
				o.Result, err = control.Plan(ctx, env, o.plane.Controller(), o.plane.Request)
			}
			if err != nil {
				o.Error, o.Graph, o.Steps = err.Error(), o.plane.Request.Graph.Name, []engine.Step{}
			}
		})
	}
	reads.Wait()
	for _, o := range r.Planes {
		if err := n.CheckPlan(o.Result); err != nil {
			return err
		}
	}
	return nil
}

// apply adds the new paths on the links, then does the firewall, then removes the old paths from the links.
// Nothing is removed anywhere unless all before it went well. The firewall has one turn, so that it reloads once.
func (r *report) apply(ctx context.Context, env local.Env) {
	well, due := !slices.ContainsFunc(r.Planes, func(o *outcome) bool { return o.Error != "" }), []*outcome{}
	for _, o := range r.Planes {
		if o.Applied = true; len(o.Steps) == 0 {
			continue
		}
		o.Steps, o.Notes = []engine.Step{}, nil // the plan's warnings stay
		if o.Plane == network.Firewall && well {
			well = o.take(ctx, env, o.plane.Request)
		} else {
			well, due = o.take(ctx, env, o.plane.Adding()) && well, append(due, o)
		}
	}
	for _, o := range slices.Backward(due) {
		if well {
			well = o.take(ctx, env, o.plane.Request)
		} else if o.Error == "" {
			o.listWhatWaits(ctx, env)
		}
	}
}

func (o *outcome) take(ctx context.Context, env local.Env, request engine.Request) bool {
	result, err := control.Apply(ctx, env, o.plane.Controller(), request)
	if o.Steps, o.Notes = append(o.Steps, result.Steps...), append(o.Notes, result.Notes...); err != nil {
		o.Error = err.Error()
	}
	return o.agrees()
}

// listWhatWaits adds the removals that were not tried.
func (o *outcome) listWhatWaits(ctx context.Context, env local.Env) {
	left, err := control.Plan(ctx, env, o.plane.Controller(), o.plane.Request)
	if err != nil {
		o.Error = err.Error()
	}
	told := map[string]bool{}
	for _, step := range o.Steps {
		told[step.ID] = step.Status != engine.Done
	}
	for _, step := range left.Steps {
		if !told[step.ID] {
			step.Status, step.Error = engine.Blocked, strings.Join(step.Reasons, "; ")+", once the other steps succeed"
			o.Steps = append(o.Steps, step)
		}
	}
}

// conclude sums up, and gives the exit code: 2 for drift or work by hand, 1 for a failure.
func (r *report) conclude() int {
	behind, failed := strings.Join(r.behind(), ", "), slices.ContainsFunc(r.Planes, (*outcome).failed)
	switch r.Agrees = behind == ""; {
	case r.Agrees && slices.ContainsFunc(r.Planes, func(o *outcome) bool { return o.Skipped }):
		r.Summary = "There is nothing to do on the devices that are configured."
	case r.Agrees:
		r.Summary = "The devices agree with the zones."
	case r.Applied:
		r.Summary = "Not finished: " + behind + ". Do the steps above, and run 'mothership network reconcile --apply' again."
	case failed:
		r.Summary = "Not as the zones declare, or not readable: " + behind + ". 'mothership network reconcile' shows which."
	default:
		r.Summary = "Not as the zones declare: " + behind + ". 'mothership network reconcile' shows how, and with --apply corrects it."
	}
	if failed {
		return cli.ExitFailed
	}
	return cli.PendingIf(!r.Agrees)
}
