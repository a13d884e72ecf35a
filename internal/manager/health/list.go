package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/component/observe"
	"mothership/internal/module"
	"mothership/internal/module/drift"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// A survey is the config, and what runs. Each source of runtime state may have failed by itself.
type survey struct {
	site                 site.Site
	modules              []module.Module
	unreadable           []module.Unreadable
	inventory            observe.Inventory
	workloads            observe.WorkloadList
	guestsErr, podmanErr error
}

func takeSurvey(ctx context.Context, env local.Env, backups bool) (v survey, err error) {
	if v.site, err = env.Config.SiteIfAny(); err != nil {
		return v, err
	}
	v.modules, v.unreadable, err = module.List(env.Config)
	v.inventory, v.guestsErr = observe.Proxmox(ctx, env, backups)
	v.workloads, v.podmanErr = observe.AllWorkloads(ctx, env)
	return v, err
}

// missing lists the modules that should have a guest or containers, and have none.
func (v survey) missing() (modules []module.Module) {
	guests, served := v.inventory.ByVMID(), map[string]bool{}
	for _, w := range v.workloads {
		served[w.Module] = true
	}
	for _, m := range v.modules {
		_, found := guests[m.VMID()]
		if m.Managed() && (m.HasGuest() && v.inventory.Configured && !found || m.Requires(topology.Service) && v.podmanErr == nil && !served[m.Name]) {
			modules = append(modules, m)
		}
	}
	return modules
}

type row struct {
	VMID   *int   `json:"vmid"`
	Name   string `json:"name"`
	Node   string `json:"node"`
	Type   string `json:"type"`
	Status string `json:"status"`
	// Config names the module, or for a container without one its topology.
	Config string `json:"config"`
}

type listing struct {
	Rows         []row    `json:"rows"`
	Missing      []string `json:"missing"`
	Warnings     []string `json:"warnings"`
	MissingCount int      `json:"missingCount"`
}

func (l listing) Text(w io.Writer) {
	table.Row(w, "VMID", "NAME", "NODE", "TYPE", "STATUS", "CONFIG")
	for _, r := range l.Rows {
		var vmid string
		if r.VMID != nil {
			vmid = fmt.Sprint(*r.VMID)
		}
		table.Row(w, vmid, r.Name, r.Node, r.Type, r.Status, r.Config)
	}
	for _, name := range l.Missing {
		fmt.Fprintf(w, "missing: nothing runs for %s; see 'mothership module reconcile %[1]s'\n", name)
	}
	for _, warning := range l.Warnings {
		fmt.Fprintln(w, warning)
	}
}

func (v survey) listing() listing {
	l, owners := listing{Rows: []row{}, Missing: []string{}, Warnings: []string{}}, map[int]string{}
	for _, m := range v.modules {
		owners[m.VMID()] = m.Name
	}
	for _, guest := range slices.SortedFunc(slices.Values(v.inventory.Guests), func(a, b observe.Guest) int { return a.VMID - b.VMID }) {
		l.Rows = append(l.Rows, row{&guest.VMID, guest.Name, guest.Node, guest.Type, guest.Status, owners[guest.VMID]})
	}
	for _, w := range v.workloads {
		l.Rows = append(l.Rows, row{nil, w.Name, "", w.Kind, w.Trouble(), cmp.Or(w.Module, w.Topology)})
	}
	for _, m := range v.missing() {
		l.Missing = append(l.Missing, m.Name)
	}
	for _, file := range v.unreadable {
		l.Warnings = append(l.Warnings, file.Err.Error())
	}
	if l.MissingCount = len(l.Missing); !v.inventory.Configured {
		l.Warnings = append(l.Warnings, noProxmox)
	}
	return l
}

const noProxmox = "guests are not checked: the settings name no Proxmox"

func list(ctx context.Context, call *cli.Call) error {
	v, err := takeSurvey(ctx, call.Env, false)
	if err = errors.Join(err, v.guestsErr, v.podmanErr); err != nil {
		return err
	}
	if call.Bool("diff") {
		return call.Print(drift.New(call.Env.Config, v.site, v.inventory).Table(v.modules, call.Env.Log.Warnf))
	}
	return call.Print(v.listing())
}

func show(ctx context.Context, call *cli.Call) error {
	m, err := module.Read(call.Env.Config, call.Arg(0))
	if err != nil {
		return err
	}
	v, err := takeSurvey(ctx, call.Env, false)
	if err = errors.Join(err, v.guestsErr, v.podmanErr); err != nil {
		return err
	}
	rows, err := drift.New(call.Env.Config, v.site, v.inventory).Compare(m)
	if err != nil {
		call.Env.Log.Warnf("%s", err)
	}
	for _, r := range v.listing().Rows {
		if r.Config == m.Name {
			state := drift.Row{Field: r.Type + " " + r.Name, Desired: observe.Running, Actual: r.Status, Level: drift.Same}
			if !m.Managed() {
				state.Desired = ""
			} else if r.Status != observe.Running {
				state.Level = drift.Drifted
			}
			rows = append(rows, state)
		}
	}
	return call.Print(rows)
}
