package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"mothership/internal/component"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// detail tells the runtime where the subject's files are, and what the owner has consented to.
func (t subject) detail(request history.Request) json.RawMessage {
	request.Files, request.Consent = t.place.Files, t.options.Consent
	detail, _ := json.Marshal(request) // it is plain data
	return detail
}

// stepNames says what a step does, where its action's own word does not.
var stepNames = map[history.Action]string{
	history.Open: "the check of its topology", history.Prepare: "the check of its topology", history.Snapshot: "the snapshot of its data",
	history.Restore: "restoring its data", history.Revert: "starting its previous containers", history.Commit: "recording its new containers",
	history.Abort: "undoing the attempt", history.Leave: "stopping its containers",
}

// step has the runtime do its part of a step. For a module without a topology, nothing runs.
func (u *update) step(ctx context.Context, request history.Request) (reply history.Reply, ran bool, err error) {
	if !u.hasContainers() {
		return reply, false, nil
	}
	return u.stepOn(ctx, u.resolve(topology.Service), request)
}

func (u *update) stepOn(ctx context.Context, runtime service, request history.Request) (reply history.Reply, ran bool, err error) {
	asked := component.ServiceRequest{Verb: component.Generation, Detail: u.detail(request)}
	outcome := u.request(ctx, runtime, asked)
	if outcome.Detail != nil {
		err = json.Unmarshal(outcome.Detail, &reply)
	}
	if outcome.Cause != "" {
		outcome.Err = fmt.Errorf("%s failed: %s", cmp.Or(stepNames[request.Action], "the "+string(request.Action)+" of its containers"), outcome.Cause)
	}
	return reply, outcome.Ran, cmp.Or(u.note(outcome), err)
}

// prepare pulls and checks the topology, and notes whether it changes.
func (u *update) prepare(ctx context.Context) error {
	if !slices.ContainsFunc(u.services, func(s service) bool { return s.Dependency == topology.Service }) {
		return nil
	}
	reply, ran, err := u.step(ctx, history.Request{
		Action: history.Prepare, Follow: u.followsTags, Changed: u.changed, Before: u.before.place.Files, Back: u.back,
	})
	u.prepared, u.changed = ran, u.changed || reply.Changed
	return err
}

// snapshotData copies the topology's data, and leaves its writers stopped for the new release.
func (u *update) snapshotData(ctx context.Context) error {
	if !u.prepared || !u.changed || u.options.NoSnapshot && !u.options.Consent.CarryData {
		return nil
	}
	dependants, err := u.lockDependants(ctx)
	if err != nil {
		return err
	}
	// pre-update.sh and the services that come first have always found the old release running.
	resume := u.purpose == toRelease && u.has("pre-update.sh") || u.services[0].Dependency != topology.Service
	_, _, err = u.step(ctx, history.Request{Action: history.Snapshot, Dependants: dependants, Resume: resume})
	return err
}

// lockDependants lists the topologies of the modules that depend on this one, the furthest first.
// Their locks keep the watcher from starting them, until the update ends.
func (u *update) lockDependants(ctx context.Context) (topologies []string, err error) {
	modules, _, err := module.List(u.env.Config)
	names := []string{u.Name}
	for i := 0; i < len(names); i++ {
		for _, name := range module.Dependants(modules, names[i], false) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range slices.Backward(names[1:]) {
		journal, _ := history.OfModule(u.env.Config, name)
		applied := name
		if journal != nil {
			applied = journal.Name
		}
		if m, _ := u.installed(name); !slices.Contains(m.Dependencies(), topology.Service) || !files.Exists(topology.RecordFile(u.env.Config, applied)) {
			continue
		}
		lock, err := module.Lock(ctx, u.env.Config, name)
		if err != nil {
			return nil, fmt.Errorf("the containers of %s must be stopped for the snapshot: %w", name, err)
		}
		u.locks, topologies = append(u.locks, lock), append(topologies, applied)
	}
	return topologies, err
}

// topologyAttempt is what the runtime has on record of this update, or nil.
func (u *update) topologyAttempt() *history.Attempt {
	if journal, _ := history.OfModule(u.env.Config, u.Name); journal != nil { // each step reports a journal that cannot be read
		return journal.Attempt
	}
	return nil
}
