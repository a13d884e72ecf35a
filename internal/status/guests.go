package status

import (
	"context"
	"fmt"
	"strings"

	"mothership/internal/component/observe"
	"mothership/internal/module"
	"mothership/internal/module/drift"
	"mothership/internal/site/problem"
)

type guestReading struct {
	inventory observe.Inventory
	err       error
}

func (s *survey) readGuests(ctx context.Context) (r guestReading) {
	if s.Watcher != nil {
		r.inventory, r.err = s.Watcher.Guests(ctx)
	} else {
		r.inventory, r.err = observe.Proxmox(ctx, s.env, false)
	}
	return r
}

func (s *survey) checkGuests(r guestReading) {
	if r.err != nil {
		s.unseen[problem.FromGuests] = true
		s.add(problem.Problem{
			Subject: "proxmox", Kind: problem.ProxmoxDown, Level: problem.Fault, What: "Proxmox does not answer: " + r.err.Error(),
			Now: "It is unknown whether the guests run.", First: "Check the nodes and the network.", Next: again,
			Tracking: problem.Tracking{Title: "Proxmox", MayPass: true},
		})
		return
	}
	comparer, guests := drift.New(s.env.Config, s.config, r.inventory), r.inventory.ByVMID()
	for _, m := range s.modules {
		guest := guests[m.VMID()]
		switch {
		case !r.inventory.Configured || !m.HasGuest() || m.VMID() == 0:
		case s.runtime[m.Name] != Stopped:
			s.checkGuest(m, guest, comparer)
		case guest.Status == observe.Running:
			s.notStopped(m.Name, fmt.Sprint("guest ", guest.VMID), problem.FromGuests, problem.Command("stop", m.Name))
		}
	}
}

// checkGuest takes the zero value for a guest that is missing.
func (s *survey) checkGuest(m module.Module, guest observe.Guest, comparer drift.Comparer) {
	reconcile := problem.Command("module", "reconcile", m.Name, "--apply")
	p := problem.Problem{
		Subject: m.Name, Kind: problem.GuestDown, Level: problem.Fault, What: fmt.Sprintf("%s: guest %d is %s.", m.Name, guest.VMID, guest.Status),
		Now: "Nothing starts it by itself. No data was touched.", Next: problem.Command("start", m.Name),
		Tracking: problem.Tracking{Source: problem.FromGuests, MayPass: true},
	}
	switch {
	case guest.Template || guest.Status == observe.Running:
		s.runtime[m.Name] = Running
		s.checkGuestDrift(m, comparer.Guest(m), reconcile)
		return
	case module.IsBusy(s.env.Config, m.Name):
		s.busy[m.Name] = true
		return
	case guest.VMID == 0:
		p.What, p.First = fmt.Sprintf("%s: guest %d is missing.", m.Name, m.VMID()), "Restore the guest from a backup in Proxmox."
		p.Next = reconcile
	case guest.Status == observe.Unknown:
		p.What, p.First, p.Next = fmt.Sprintf("%s: its node %s is down.", m.Name, guest.Node), "Start that node.", again
	}
	s.runtime[m.Name] = Failing
	s.add(p)
}

func (s *survey) checkGuestDrift(m module.Module, rows drift.Rows, reconcile string) {
	var differences []string
	for _, row := range rows {
		differences = append(differences, fmt.Sprintf("%s is %s, not %s", row.Field, row.Actual, row.Desired))
	}
	if differences != nil {
		s.add(problem.Problem{
			Subject: m.Name, Kind: problem.Drift, Level: problem.Advice, What: m.Name + ": " + strings.Join(differences, "; "),
			First: "If the change needs a reboot, choose a time for it.", Next: reconcile + " --allow-disruption",
			Tracking: problem.Tracking{Source: problem.FromGuests},
		})
	}
}
