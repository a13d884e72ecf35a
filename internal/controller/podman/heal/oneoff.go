package heal

import (
	"context"

	"mothership/internal/controller/podman/driver"
	"mothership/internal/engine"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// faultFinished is the reason of the fault of a one-off service that has ended.
const faultFinished = "finished"

// hasFinished reports whether a one-off service has ended by itself, without an error. Compose would not run it again.
// An end before the machine started does not count: most programs answer a shutdown with the status 0.
func (p *pass) hasFinished(ctx context.Context, w driver.Work) bool {
	if w.Kind != topology.KindContainer || w.Action != engine.Update || !topology.IsOneOff(p.Record.Graph, w.Name) {
		return false
	}
	data, err := p.Client.Inspect(ctx, w.Live.State.ID)
	if err != nil {
		return p.Record.FaultState(w.Kind, w.Name).Is(faultFinished)
	}
	state := data.State
	return !state.Running && !state.Paused && !state.StoppedByUser && state.ExitCode == 0 && state.FinishedAt.After(site.BootTime(p.now))
}

// noteFinished tells the owner once. Only the owner knows whether the service is meant to end.
func (p *pass) noteFinished(ctx context.Context, name string) {
	const message = `it has ended without an error, and is not started again, since its Compose file has no restart for it: ` +
		`give it restart: "no" if it is meant to end, or else restart: always`
	if !p.Record.FaultState(topology.KindContainer, name).Is(faultFinished) {
		fault := &engine.Fault{Class: engine.Permanent, Reason: faultFinished}
		p.Record.Fail(topology.KindContainer, name, fault, message, p.now).Observed = true
		p.keepOutput(ctx, name)
	}
}
