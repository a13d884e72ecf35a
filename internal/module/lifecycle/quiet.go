package lifecycle

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// isQuiet reports whether an update has no work but the runtime's: the module is a converted release without scripts, and nothing is new to it.
// Most nights are like that, and then one run of the controller does what takes six otherwise.
func (u *update) isQuiet() bool {
	kept, only := u.current.Files, []module.Dependency{topology.Service}
	if u.purpose != toRelease || kept.Converted == "" || u.checkout == nil || u.options.insists() {
		return false
	}
	isSettled := u.record.Rejected == nil && !u.record.Unsettled && !u.record.Installing && u.history.Tolerated != nil && len(u.history.Tolerated) == 0
	isAlone := slices.Equal(u.Dependencies(), only) && slices.Equal(u.record.Wired, only) && u.services[0].scripts == ""
	hasScript := slices.ContainsFunc([]string{"pre-update.sh", "update.sh", "install.sh", "ready.sh", "test.sh"}, u.has)
	sameFiles := u.checkout.SameAs(kept) && u.checkout.Converted == kept.Converted && maps.Equal(u.checkout.Mounts, kept.Mounts) && u.store.Has(kept)
	if !isSettled || !isAlone || hasScript || !sameFiles || !sameConfig(u.Module, u.current.Config) {
		return false
	}
	upgrade, err := u.Upgrade(u.env.Config, u.site, files.Read)
	return err == nil && bytes.Equal(upgrade.Orig, upgrade.Release.Raw) && bytes.Equal(upgrade.Merged.Raw, u.Raw)
}

// openRequest is the first request of an update to the runtime.
func (u *update) openRequest() history.Request {
	request := history.Request{Action: history.Open, Number: u.current.Number}
	if u.isQuiet() {
		held, err := u.holdsImages() // the usual steps report an error
		request.Quiet, request.Follow, request.Keep = err == nil, !held, u.history.Numbers()
	}
	return request
}

// endQuietly records a night on which the runtime has found all as it should be.
func (u *update) endQuietly(ctx context.Context) {
	u.committed, u.result.NoChange, u.result.Release = true, true, u.Version()
	u.tested = &TestResult{Module: u.Name, Ran: 1, Failures: []string{}}
	if err := u.stamp(ctx); err != nil {
		u.env.Log.For(u.Name).Warnf("updateTime is not recorded: %s", err)
	}
}
