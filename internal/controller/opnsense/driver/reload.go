package driver

import (
	"context"
	"fmt"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/network/firewall"
	"mothership/internal/site"
)

// pending is the subsystems with changes that are saved and not in effect. It is on disk, because the firewall
// does not tell, and a run that was cut short would otherwise look finished.
type pending struct {
	path       string
	Subsystems map[string]bool `json:"subsystems"`
}

func readPending(root site.Root) (*pending, error) {
	p := &pending{path: root.State("opnsense-pending.json"), Subsystems: map[string]bool{}}
	_, err := files.ReadJSON(p.path, p)
	return p, err
}

func (p *pending) set(subsystem string, due bool) error {
	if p.Subsystems[subsystem] == due {
		return nil
	}
	p.Subsystems[subsystem] = due
	return files.WriteJSON(p.path, p, files.Public)
}

func (d *driver) reload(ctx context.Context, s subsystem) error {
	if !d.pending.Subsystems[s.name] {
		return nil
	}
	if err := d.api.Post(ctx, s.reload, nil); err != nil {
		return err
	}
	if !s.isService {
		return d.pending.set(s.name, false)
	}
	switch status, err := d.readStatus(ctx, s.name); {
	case err != nil:
		return err
	case status == "running" || status == "disabled": // the service's own step tells of the latter
		return d.pending.set(s.name, false)
	case s.name == firewall.Caddy:
		return fmt.Errorf("caddy is %s after its reload: see its log on the firewall. %s", status, caddyPorts)
	default:
		return fmt.Errorf("%s is %s after its reload: see its log on the firewall", s.name, status)
	}
}

// FinalSteps reloads each subsystem that has saved changes, once.
func (d *driver) FinalSteps(bool) (steps []engine.FinalStep) {
	for _, s := range subsystems {
		if d.pending.Subsystems[s.name] {
			steps = append(steps, engine.FinalStep{
				Key: engine.Key{Kind: "reload", Name: s.name}, Change: engine.Describe(engine.Harmless, "reload, for its saved changes"),
				Do: func(ctx context.Context) error { return d.reload(ctx, s) },
			})
		}
	}
	return steps
}
