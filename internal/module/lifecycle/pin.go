package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mothership/internal/module"
	"mothership/internal/site/repo"
	"mothership/internal/site/runlog"
)

// Check tests a module that the sweep leaves out for the given reason, and updates nothing. It takes the module's lock.
// The module is skipped, unless its tests fail.
func (s *Session) Check(ctx context.Context, name, reason string) runlog.ModuleResult {
	return s.work(name, func(u *update) error {
		lock, err := Lock(ctx, s.env.Config, name)
		if err != nil {
			return err
		}
		u.locks = append(u.locks, lock)
		u.result.Action, u.result.Reason = runlog.Skipped, reason
		if name == module.ControlPlane {
			return u.smokeTest(ctx)
		}
		if proceed, err := u.open(ctx); !proceed {
			return err
		}
		failures, err := u.testInPlace(ctx)
		if failures != "" {
			u.onlyTestsFail = err == nil
			err = errors.Join(fmt.Errorf("it fails its tests: %s", failures), err)
		}
		return err
	})
}

// testInPlace tests the current generation of a module that is not updated. It returns the failures, if they are a problem.
func (u *update) testInPlace(ctx context.Context) (failures string, err error) {
	result := u.testCurrent(ctx)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if u.history.Tolerated == nil {
		u.history.Tolerated = result.Failures
	}
	if failing := result.without(u.history.Tolerated); result.Status == Fatal || len(failing) > 0 {
		u.result.Broken, u.result.Log, u.result.Failing, u.result.NewlyFailing = true, result.Log, result.Failures, failing
		failures = fmt.Sprintf("%.400s", strings.Join(result.Failures, "; "))
	}
	return failures, u.history.Save()
}

// holdsImages reports whether a pin, or a hold on the module's repository, keeps moved image tags away.
func (u *update) holdsImages() (bool, error) {
	pins, err := module.ReadPins(u.env.Config, []module.Module{u.Module}, time.Now())
	if err != nil || pins.Of(u.Name) != nil {
		return true, err
	}
	name := u.store.RepositoryOf(u.checkout.Dir).Name
	if name == "" {
		return false, nil
	}
	hold, _ := repo.ReadHold(u.env.Config, name) // the pull warns of a hold that cannot be read, and ignores it too
	return hold.Active(time.Now()), nil
}
