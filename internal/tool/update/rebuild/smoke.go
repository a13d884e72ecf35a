package rebuild

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mothership/internal/component"
	"mothership/internal/component/process"
	"mothership/internal/engine"
	"mothership/internal/site/repo"
)

// smoke tests the running system as the site's user, and returns what fails, with the detail.
// Beside the components, it tries the two ways in which a fix could still arrive: a login, and a pull.
func (r *rebuild) smoke(ctx context.Context) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	failing := map[string]string{}
	var checks component.Checks
	call := process.Call{Path: r.machine.path(currentSystem, "sw/bin/tappaas-cicd"), Args: []string{"test", "--runtime-only", "--json"}}
	if err := process.Ask(ctx, r.env, call, &checks); err != nil {
		failing["tappaas-cicd test"] = err.Error()
	}
	for _, check := range checks {
		if check.Status == component.Failed {
			failing[check.Component+": "+check.Check] = check.Detail
		}
	}
	if _, err := r.machine.run(ctx, "systemctl", "is-active", "sshd.service", "sshd.socket", "ssh.service", "ssh.socket"); err != nil {
		failing["sshd"] = "it is not running"
	}
	if err := repo.Reach(ctx, r.checkout); err != nil {
		failing["the git remote"] = err.Error()
	}
	return failing
}

// gate waits until nothing fails but what failed before. Services and the network take a while after a switch.
func (r *rebuild) gate(ctx context.Context, before map[string]string) error {
	var fresh []string
	err := engine.Poll(ctx, r.env.Settings.Update.ReadyTimeout.Duration, 3*time.Second, func() (bool, error) {
		fresh = nil
		failing := r.smoke(ctx)
		for _, name := range slices.Sorted(maps.Keys(failing)) {
			if _, old := before[name]; !old {
				fresh = append(fresh, name+": "+failing[name])
			}
		}
		return len(fresh) == 0, nil
	})
	if errors.Is(err, engine.ErrTimeout) {
		return fmt.Errorf("the new system fails the smoke test: %s", strings.Join(fresh, "; "))
	}
	return err
}
