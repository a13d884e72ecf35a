package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/component/control"
	"mothership/internal/component/observe"
	"mothership/internal/module"
	"mothership/internal/module/drift"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// An item is one thing that needs a look.
type item struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

type status struct {
	Site string `json:"site"`
	OK   bool   `json:"ok"`
	runlog.Status
	// Timer says that systemd will start the next run.
	Timer      bool   `json:"timer"`
	Stale      bool   `json:"stale"`
	Modules    int    `json:"modules"`
	Containers int    `json:"containers"`
	Held       []item `json:"held"`
	Drifted    []item `json:"drifted"`
	Faulted    []item `json:"faulted"`
	// Kept is the room that snapshots and earlier images take.
	Kept history.Usage `json:"kept"`
	// Unknown lists the sources that could not be read.
	Unknown []item `json:"unknown"`
}

func showStatus(ctx context.Context, call *cli.Call) error {
	env := call.Env
	s, err := env.Config.Site()
	if err != nil {
		return err
	}
	st := &status{Site: s.Name, Held: []item{}, Drifted: []item{}, Faulted: []item{}, Unknown: []item{}}
	st.Status, err = runlog.ReadStatus(env.Config, s, time.Now())
	st.note("last run", err)
	st.Timer = timerIsActive(ctx)
	st.Stale = st.Last != nil && (st.Last.ControlPlane == runlog.Stale || st.Last.ControlPlane == runlog.RefreshFailed)
	for _, r := range s.Repositories {
		hold, err := repo.ReadHold(env.Config, r.Name)
		if st.note("repository "+r.Name, err); hold.Active(time.Now()) {
			st.Held = append(st.Held, item{"repository " + r.Name, hold.String()})
		}
	}
	workloads, err := observe.AllWorkloads(ctx, env)
	st.note("containers", err)
	for _, w := range workloads {
		if w.Kind != topology.KindVolume && w.Kind != topology.KindNetwork {
			st.Containers++
		}
		if paused := (item{"topology " + w.Topology, "paused: it is neither healed nor updated"}); w.Paused && !slices.Contains(st.Held, paused) {
			st.Held = append(st.Held, paused)
		}
		if w.Troubled() {
			st.Faulted = append(st.Faulted, item{w.Name, w.Trouble()})
		}
	}
	st.addModules(ctx, env, s, err == nil)
	st.addGenerations(env.Config)
	st.OK = (st.Last == nil || st.Last.OK) && !st.Overdue && len(st.Drifted)+len(st.Faulted)+len(st.Unknown) == 0
	return call.Finish(st, cli.FailedUnless(st.OK))
}

func (st *status) note(source string, err error) {
	if err != nil {
		st.Unknown = append(st.Unknown, item{source, err.Error()})
	}
}

func (st *status) addModules(ctx context.Context, env local.Env, s site.Site, podmanAnswers bool) {
	modules, unreadable, err := module.List(env.Config)
	st.note("modules", err)
	for _, file := range unreadable {
		st.note(file.Name, file.Err)
	}

	inventory, err := observe.Proxmox(ctx, env, false)
	st.note("guests", err)
	comparer, guests := drift.New(env.Config, s, inventory), inventory.ByVMID()
	session := lifecycle.Open(ctx, env, s, "", lifecycle.Options{})
	defer session.Close()
	for _, m := range modules {
		if !m.Managed() {
			continue
		}
		if st.Modules++; m.Pin() != "" {
			st.Held = append(st.Held, item{m.Name, "pinned: " + m.Pin()})
		}
		condition := lifecycle.Condition(env.Config, m.Name)
		if condition != "" && lifecycle.IsHeld(env.Config, m.Name) {
			st.Held = append(st.Held, item{m.Name, condition})
		} else if condition != "" {
			st.Faulted = append(st.Faulted, item{m.Name, condition})
		}
		if guest, ok := guests[m.VMID()]; ok && !guest.Template && guest.Status != observe.Running {
			st.Faulted = append(st.Faulted, item{m.Name, "its guest is " + guest.Status})
		}
		for _, row := range comparer.Guest(m) {
			st.Drifted = append(st.Drifted, item{m.Name, fmt.Sprintf("%s is %s, not %s", row.Field, row.Actual, row.Desired)})
		}
		if podmanAnswers && m.Requires(topology.Service) && condition == "" {
			var chain control.Chain
			if st.note(m.Name, session.Plan(ctx, &chain, m, topology.Service)); chain.Status() != cli.ExitOK {
				st.Drifted = append(st.Drifted, item{m.Name, fmt.Sprintf("see 'module-manager drift %s'", m.Name)})
			}
		}
	}
}

// Text keeps to one screen, however much is wrong.
func (st *status) Text(w io.Writer) {
	const most = 5
	table.Row(w, "Site", fmt.Sprintf("%s: %s (modules: %d, containers: %d)", st.Site, map[bool]string{true: "ok", false: "NEEDS A LOOK"}[st.OK], st.Modules, st.Containers))
	last, next := "never", "none is scheduled"
	if st.Last != nil {
		last = cmp.Or(st.Last.EndTime, st.Last.StartTime) + ", " + st.Last.Verdict()
		if !st.Last.OK {
			last += "; see 'update-tappaas status'"
		}
	}
	if st.Next != nil {
		if next = st.Next.Format(time.DateTime); !st.Timer {
			next += " by the schedule, but no timer runs; see 'tappaas-cicd doctor'"
		}
	}
	table.Row(w, "Last run", last)
	table.Row(w, "Next run", next)
	if st.Kept != (history.Usage{}) {
		table.Row(w, "Kept", st.Kept.String())
	}
	if st.Overdue {
		table.Row(w, "Overdue", "a scheduled run left no result; see 'tappaas-cicd doctor'")
	}
	if st.Stale {
		table.Row(w, "Stale", "the control plane is not at its latest commit; see 'update-tappaas refresh'")
	}
	for i, items := range [][]item{st.Held, st.Drifted, st.Faulted, st.Unknown} {
		label := []string{"Held", "Drifted", "Faulted", "Unknown"}[i]
		for _, it := range items[:min(len(items), most)] {
			table.Row(w, label, it.Name+": "+it.Detail)
		}
		if len(items) > most {
			table.Row(w, label, fmt.Sprintf("and %d more; --json lists all", len(items)-most))
		}
	}
}

// addGenerations leaves the attempts of modules to their conditions.
func (st *status) addGenerations(root site.Root) {
	journals, err := history.All(root)
	st.note("generations", err)
	st.Kept = history.UsageOf(journals)
	for _, j := range journals {
		if j.Attempt != nil && j.Module == "" {
			st.Faulted = append(st.Faulted, item{"topology " + j.Name, "being applied, or interrupted"})
		}
	}
}
