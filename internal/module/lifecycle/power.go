package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/component"
	"mothership/internal/module"
	"mothership/internal/module/hook"
	"mothership/internal/site"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

const stopScript = "stop.sh"

// Stop stops what a module runs: by its stop.sh, then its containers and its guest. The caller holds Lock.
// The module stays stopped until Start. If it is stopped already, the first record of who did that stays.
func (s *Session) Stop(ctx context.Context, m module.Module, stop *site.Stop) error {
	u, err := s.switchable(ctx, m)
	if err != nil {
		return err
	}
	earlier, unreadable := module.ReadStop(s.env.Config, m.Name)
	if earlier == nil { // a second stop.sh might need what the first has stopped
		if err := u.own(ctx, hook.Script{Name: stopScript}).Err; err != nil {
			return fmt.Errorf("module %q is not stopped: %w", m.Name, err)
		}
	} else if unreadable == nil {
		stop = earlier
	}
	if err := module.StoreStop(s.env.Config, m.Name, stop); err != nil {
		return err
	}
	switch err := u.stopServices(ctx, stop); {
	case err == nil:
		return nil
	case earlier == nil && !u.hasContainers() && !u.has(stopScript): // its guest is all that there is to stop
		return errors.Join(fmt.Errorf("module %q is not stopped: %w", m.Name, err), module.StoreStop(s.env.Config, m.Name, nil))
	default:
		return fmt.Errorf("module %q may still run in part: %w\nTry again, or undo the stop with 'mothership start %[1]s'", m.Name, err)
	}
}

// Start undoes Stop, and also starts what is down for another reason. The caller holds Lock.
func (s *Session) Start(ctx context.Context, m module.Module) error {
	u, err := s.switchable(ctx, m)
	if err != nil {
		return err
	}
	if err := module.StoreStop(s.env.Config, m.Name, nil); err != nil {
		return err
	}
	if err := u.startAll(ctx); err != nil {
		return fmt.Errorf("module %q did not start: %w", m.Name, err)
	}
	return nil
}

// Restart restarts the named containers of a module, or all that the module runs. The caller holds Lock.
func (s *Session) Restart(ctx context.Context, m module.Module, containers []string) error {
	if why := module.WhyStopped(s.env.Config, m.Name); why != "" {
		return fmt.Errorf("module %q is not restarted, since %s", m.Name, why)
	}
	u, err := s.switchable(ctx, m)
	switch {
	case err != nil:
		return err
	case u.hasContainers():
		err = u.switchContainers(ctx, history.Request{Action: history.Restart, Containers: containers})
	case len(containers) > 0:
		return fmt.Errorf("module %q has no containers: restart all of it with 'mothership restart %[1]s'", m.Name)
	default:
		err = u.own(ctx, hook.Script{Name: stopScript}).Err
		if err == nil {
			// Once it is going down, it is brought up again, also after Ctrl-C.
			lasting := context.WithoutCancel(ctx)
			err = errors.Join(u.stopServices(lasting, nil), u.startAll(lasting))
		}
	}
	if err != nil {
		return fmt.Errorf("module %q did not restart: %w", m.Name, err)
	}
	return nil
}

// switchable prepares work on a module that can be stopped and started. An update that was killed is ended first.
func (s *Session) switchable(ctx context.Context, m module.Module) (*update, error) {
	if m.Archived() {
		return nil, fmt.Errorf("module %q is archived: bring it back with 'mothership add %[1]s'", m.Name)
	}
	if !m.Managed() {
		return nil, fmt.Errorf("module %q is skipped, since %s", m.Name, m.Dormant())
	}
	m, err := (&update{subject: subject{Session: s, Module: m}}).afterRecovery(ctx, m)
	if err != nil {
		return nil, err
	}
	u, err := s.deployed(m)
	if err != nil {
		return nil, err
	}
	for _, guest := range u.guests() {
		if u.providerOf(guest, component.Stop) == nil || u.providerOf(guest, component.Start) == nil {
			return nil, errNoGuestControl(m.Name, "nothing here can stop and start "+string(guest.Dependency))
		}
	}
	if !u.hasContainers() && len(u.guests()) == 0 && !u.has(stopScript) && module.WhyStopped(s.env.Config, m.Name) == "" {
		return nil, fmt.Errorf("module %q has no containers, no guest and no %s, so nothing here can stop or start it: "+
			"add a %[2]s to its release, or keep updates away with 'mothership pin %[1]s --until 7d'", m.Name, stopScript)
	}
	// The scripts that start it must be those that stopped it, wherever the checkout has moved by then.
	if u.history.Get(u.current.Number) == nil && u.unsaved != nil {
		err = u.saveCurrent(ctx)
	}
	return u, err
}

func errNoGuestControl(name, why string) error {
	return fmt.Errorf("%s: stop and start the guest in Proxmox, and keep updates away meanwhile with 'mothership pin %s'", why, name)
}

func (u *update) hasContainers() bool { return slices.Contains(u.record.Wired, topology.Service) }

// runsOnlyContainers reports whether a module has containers, and neither a guest nor a stop.sh.
func (s *Session) runsOnlyContainers(m module.Module) bool {
	u, err := s.deployed(m)
	return err == nil && u.hasContainers() && len(u.guests()) == 0 && !u.has(stopScript)
}

// stopAgain follows a rollback of a stopped module that did not succeed. The owner's stop then still holds.
func (u *update) stopAgain(ctx context.Context) error {
	stop, _ := module.ReadStop(u.env.Config, u.Name) // a record that cannot be read still gives a stop
	if stop == nil {
		return nil
	}
	if err := u.stopServices(ctx, stop); err != nil {
		return err
	}
	u.result.Data = append(u.result.Data, "It is stopped, as you left it.")
	return nil
}

func (u *update) guests() []service {
	return slices.DeleteFunc(u.wired(), func(s service) bool { return !s.IsGuest() })
}

func (u *update) stopServices(ctx context.Context, stop *site.Stop) error {
	err := u.switchContainers(ctx, history.Request{Action: history.Stop, Stopped: stop})
	return errors.Join(err, u.switchGuests(ctx, component.Stop))
}

// startAll starts the guest and the containers. What stop.sh has stopped, the module's update script starts, as after an archive.
func (u *update) startAll(ctx context.Context) error {
	err := errors.Join(u.switchGuests(ctx, component.Start), u.switchContainers(ctx, history.Request{Action: history.Start}))
	if err != nil {
		return err
	}
	if len(u.guests()) > 0 {
		u.awaitReady(ctx)
	}
	if !u.has(stopScript) {
		return nil
	}
	return u.own(ctx, hook.Script{Name: u.convergeScript()}).Err
}

func (u *update) switchContainers(ctx context.Context, request history.Request) error {
	_, ran, err := u.step(ctx, request)
	switch {
	case err != nil && request.Action != history.Stop && len(u.result.Services) > 0:
		return fmt.Errorf("%w\nSee what its containers printed with 'mothership logs %s'", err, u.Name)
	case err == nil && !ran && u.hasContainers() && request.Action != history.Stop:
		return fmt.Errorf("its containers have not been created: run 'mothership update %s'", u.Name)
	}
	return err
}

func (u *update) switchGuests(ctx context.Context, verb component.ServiceVerb) (err error) {
	for _, guest := range u.guests() {
		outcome := u.serve(ctx, guest, verb)
		if !outcome.Ran {
			outcome.Err = errNoGuestControl(u.Name, outcome.Skipped)
		}
		err = cmp.Or(err, outcome.Err)
	}
	return err
}
