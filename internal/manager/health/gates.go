package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/component/observe"
	"mothership/internal/module"
	"mothership/internal/site"
)

// A gate collects the failures of one kind of check.
type gate struct {
	name     string
	checked  int
	failures component.Checks
}

func (g *gate) check(subject string, err error) {
	if g.checked++; err != nil {
		g.failures = append(g.failures, component.ResultOf(g.name, subject, err))
	}
}

func (g *gate) require(subject string, holds bool, format string, args ...any) {
	if holds {
		g.check(subject, nil)
	} else {
		g.check(subject, fmt.Errorf(format, args...))
	}
}

func (g *gate) result() component.Checks {
	switch {
	case g.failures != nil:
		return g.failures
	case g.checked == 0:
		return component.Checks{component.ResultOf(g.name, "skipped", component.Absent("there is nothing to check"))}
	}
	return component.Checks{component.ResultOf(g.name, fmt.Sprintf("%d checked", g.checked), nil)}
}

func validate(ctx context.Context, call *cli.Call) error {
	threshold := 80
	if call.IsSet("threshold") {
		if threshold = call.Int("threshold"); threshold < 1 || threshold > 100 {
			return cli.Usagef("--threshold is a percentage from 1 to 100")
		}
	}
	v, err := takeSurvey(ctx, call.Env, true)
	if err != nil {
		return err
	}
	root := call.Env.Config
	checks := append(append(v.liveness(), v.disks(root, threshold)...), v.backups(root, time.Now())...)
	if !v.inventory.Configured && v.guestsErr == nil {
		checks = append(checks, component.ResultOf("guests", "skipped", component.Absent(noProxmox)))
	}
	return call.Finish(checks, cli.FailedUnless(len(checks.Failures()) == 0))
}

// guests visits the guests that should run.
func (v survey) guests(visit func(module.Module, observe.Guest)) {
	byVMID := v.inventory.ByVMID()
	for _, m := range v.modules {
		if guest, ok := byVMID[m.VMID()]; ok && m.Managed() && !guest.Template {
			visit(m, guest)
		}
	}
}

func (v survey) liveness() component.Checks {
	g := gate{name: "service-liveness"}
	if err := errors.Join(v.guestsErr, v.podmanErr); err != nil {
		g.check("what runs is not known", err)
	}
	for _, file := range v.unreadable {
		g.check(file.Name, file.Err)
	}
	for _, node := range v.inventory.Nodes {
		g.require("node "+node.Name, node.Online, "it is offline")
	}
	for _, m := range v.missing() {
		g.require(m.Name, false, "nothing runs for it; see 'mothership module reconcile %s'", m.Name)
	}
	v.guests(func(m module.Module, guest observe.Guest) {
		if guest.Status != observe.Unknown && !strings.EqualFold(guest.Name, m.GuestName()) {
			g.require(m.Name, false, "guest %d is %q, not this module's", guest.VMID, guest.Name)
		} else {
			g.require(m.Name, guest.Status == observe.Running, "guest %d is %s", guest.VMID, guest.Status)
		}
	})
	for _, w := range v.workloads {
		g.require(w.Name, !w.Troubled() || w.Stopped != nil, "%s; see 'mothership container status %s'", w.Trouble(), w.Topology)
	}
	return g.result()
}

func (v survey) disks(root site.Root, threshold int) component.Checks {
	g := gate{name: "disk-threshold"}
	measure := func(subject string, used, size int64) {
		if size > 0 {
			g.require(subject, used*100/size < int64(threshold), "%d%% full: free some space, or enlarge it", used*100/size)
		}
	}
	if used, size, err := observe.Disk(root.Dir); err != nil {
		g.check("this machine", err)
	} else {
		measure("this machine", used, size)
	}
	for _, pool := range v.inventory.Storage {
		if pool.Available {
			measure(pool.Name+" on "+pool.Node, pool.Used, pool.Size)
		} else {
			g.require(pool.Name+" on "+pool.Node, false, "it is not available")
		}
	}
	v.guests(func(m module.Module, guest observe.Guest) {
		if guest.DiskUsed > 0 {
			measure(m.Name, guest.DiskUsed, guest.DiskSize)
		}
	})
	return g.result()
}

// backups allows each backup its interval and one day more.
func (v survey) backups(root site.Root, now time.Time) component.Checks {
	g := gate{name: "backup-status"}
	if v.guestsErr != nil {
		g.check("backups are not known", v.guestsErr)
	}
	policies := backup.NewPolicies(root, v.site)
	g.containerBackups(root, policies, now)
	v.guests(func(m module.Module, guest observe.Guest) {
		policy := policies.Of(m)
		if !m.Requires(backup.GuestService) && !guest.InBackupJob || !policy.Enabled {
			return
		}
		limit := policy.Limit()
		installed, _ := time.ParseInLocation(module.TimeLayout, m.Doc.String("installTime"), time.Local)
		switch {
		case !guest.InBackupJob:
			g.require(m.Name, false, "no backup job covers guest %d; run 'mothership module reconcile %s --apply'", guest.VMID, m.Name)
		case guest.LastBackup.IsZero():
			g.require(m.Name, now.Sub(installed) < limit, "it has no backup: look at the backup job's log")
		default:
			g.require(m.Name, now.Sub(guest.LastBackup) < limit, "its last backup is from %s: look at the backup job's log", guest.LastBackup.Local().Format(time.DateTime))
		}
	})
	return g.result()
}

// containerBackups checks the topologies of a site that has set backups up.
func (g *gate) containerBackups(root site.Root, policies backup.Policies, now time.Time) {
	setup, _ := backup.ReadSetup(root) // the status reports records that cannot be read
	state, _ := backup.ReadState(root)
	subjects, _ := backup.Subjects(root)
	for _, subject := range subjects {
		name := subject.Name()
		if policy := policies.Named(name); setup.Has(backup.Main) && policy.Enabled {
			last := cmp.Or(state.Subject(name).Newest(), setup.Repositories[backup.Main].Since)
			g.require(name, now.Sub(last) < policy.Limit(), "it has had no backup since %s; run 'mothership backup run %s'", site.ShowTime(last), name)
		}
	}
}
