package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"mothership/internal/cli/progress"
	"mothership/internal/component/process"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/runlog"
)

const updateUnit = "update-tappaas.service"

// UpdateUnit is the systemd unit that does the update run.
type UpdateUnit struct {
	env local.Env
	bus *dbus.Conn
}

// FindUpdateUnit returns the unit, or nil unless it is installed and serves this config root.
func FindUpdateUnit(ctx context.Context, env local.Env) *UpdateUnit {
	if !files.Exists("/run/systemd/system") {
		return nil
	}
	bus, err := dbus.NewSystemConnectionContext(ctx)
	if err != nil {
		return nil
	}
	unit := &UpdateUnit{env, bus}
	if property, err := bus.GetServicePropertyContext(ctx, updateUnit, "Environment"); err == nil {
		environment, _ := property.Value.Value().([]string)
		if slices.ContainsFunc(environment, unit.namesConfigRoot) {
			return unit
		}
	}
	unit.Close()
	return nil
}

func (u *UpdateUnit) namesConfigRoot(variable string) bool {
	dir, ok := strings.CutPrefix(variable, "TAPPAAS_CONFIG=")
	theirs, _ := os.Stat(dir)
	ours, _ := os.Stat(u.env.Config.Dir)
	return ok && (dir == u.env.Config.Dir || os.SameFile(theirs, ours))
}

// Close lets go of systemd.
func (u *UpdateUnit) Close() { u.bus.Close() }

// Run starts the unit with a request, which may be nil, passes its progress on, and returns its result.
// If ctx ends, the update goes on.
func (u *UpdateUnit) Run(ctx context.Context, request *runlog.Request) (*runlog.Result, error) {
	if busy, err := u.busy(ctx); err != nil {
		return nil, err
	} else if busy {
		return nil, runlog.ErrRunning
	}
	before, _ := runlog.Last(u.env.Config) // an unreadable result is about to be replaced
	requestFile := u.env.Config.Path(site.RequestFile)
	if request != nil {
		if err := files.WriteJSON(requestFile, request, files.Public); err != nil {
			return nil, err
		}
	}
	defer u.follow(ctx)()
	if _, err := u.bus.StartUnitContext(ctx, updateUnit, "fail", nil); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s, which only tappaas and root may: %w", updateUnit, err), files.Remove(requestFile))
	}
	if err := u.wait(ctx); err != nil {
		return nil, fmt.Errorf("no longer following the update, which goes on (%w): see 'mothership status' later", err)
	}
	result, err := runlog.Last(u.env.Config)
	if err == nil && (result == nil || before != nil && result.ID == before.ID) {
		err = fmt.Errorf("%s ended without a result: see 'journalctl -u %[1]s -n 50'", updateUnit)
	}
	return result, err
}

// busy reports whether the unit has a job, which for a oneshot lasts as long as it runs.
func (u *UpdateUnit) busy(ctx context.Context) (bool, error) {
	units, err := u.bus.ListUnitsByNamesContext(ctx, []string{updateUnit})
	return slices.ContainsFunc(units, func(unit dbus.UnitStatus) bool { return unit.JobId != 0 }), err
}

// wait polls, since the rebuild may restart systemd and its bus, which loses their signals.
func (u *UpdateUnit) wait(ctx context.Context) error {
	answered := time.Now()
	return engine.Poll(ctx, engine.NoLimit, 100*time.Millisecond, func() (bool, error) {
		busy, err := u.busy(ctx)
		if err == nil {
			answered = time.Now()
			return !busy, nil
		}
		if time.Since(answered) > 5*time.Minute {
			return false, err
		}
		if bus, err := dbus.NewSystemConnectionContext(ctx); err == nil {
			u.bus.Close()
			u.bus = bus
		}
		return false, nil
	})
}

// follow copies the run's progress from the journal until stop is called.
func (u *UpdateUnit) follow(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	args := []string{"--follow", "--quiet", "--all", "--lines=all", "--output=cat", fmt.Sprintf("--since=@%.6f", float64(time.Now().UnixMicro())/1e6)}
	for _, stage := range []runlog.Stage{runlog.Prepare, runlog.Migrate, runlog.Rebuild, runlog.Sweep} {
		args = append(args, progress.StageField+"="+string(stage))
	}
	cmd := process.Command(ctx, u.env, "journalctl", args...)
	cmd.Stdout = u.env.Log.Writer()
	if err := cmd.Start(); err != nil {
		u.env.Log.Warnf("the progress cannot be shown: %s", err)
	}
	return func() {
		cancel()
		_ = cmd.Wait()
	}
}
