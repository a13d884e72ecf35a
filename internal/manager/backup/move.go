package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A carrier is the lifecycle.Carrier of one move. It uses the main repository.
type carrier struct {
	*session
	name string
	to   topology.Runtime
	// subject is set by Admit, and told by Carry.
	subject backup.Subject
	told    line
}

// move holds the lock of the backups before the module's, as every backup does.
func move(ctx context.Context, s *session, call *cli.Call) error {
	c := &carrier{session: s, name: call.Arg(0), to: topology.Runtime(call.Arg(1))}
	held, err := lifecycle.Lock(ctx, s.env.Config, c.name)
	if err != nil {
		return err
	}
	defer held.Release()
	m, err := module.Read(s.env.Config, c.name)
	if err != nil {
		return err
	}
	modules := s.openModules(ctx)
	defer modules.Close()
	from := history.RuntimeOf(s.env.Config, m)
	if err := modules.Move(ctx, m, c.to, c); err != nil {
		return err
	}
	c.told.Subject, c.told.Text = c.name, fmt.Sprintf("runs on %s, with its data", c.to.Title())
	removal := problem.Command(string(from), "remove", c.subject.Topology)
	c.told.Notes = append(c.told.Notes, fmt.Sprintf("Its copy on %s is kept, stopped, until you run '%s'.", from.Title(), removal))
	for _, route := range topology.RoutesOf(c.subject.Graph) {
		c.told.Notes = append(c.told.Notes, fmt.Sprintf("Point %s to %s now.", route.Host, c.to.Title()))
	}
	// A recovery learns from the config root where the module lives.
	r, roles := new(report), []backup.Role{backup.Main}
	if s.record(backup.SiteSubject, roles, s.saveSite(ctx, roles), nil, r); !r.Lines[0].OK {
		c.told.Notes = append(c.told.Notes, "The backup of the config root after the move "+r.Lines[0].Text)
	}
	r = new(report)
	r.add(c.told, nil)
	return r.finish(call)
}

func (c *carrier) Admit(ctx context.Context) error {
	subjects, err := c.subjects(c.name)
	if err = cmp.Or(err, c.open(ctx, backup.Main).err); err != nil {
		return err
	}
	c.subject = subjects[0]
	policy := c.policies.Named(c.name)
	if !policy.Enabled {
		return errors.New("a move goes through a backup, and its backups are switched off")
	}
	for _, node := range c.subject.Graph.Nodes {
		if node.Kind == topology.KindVolume && (topology.HasNoBackup(c.subject.Graph, node.Name) || slices.Contains(policy.Exclude, node.Name)) {
			return fmt.Errorf("its volume %s is marked to have no backup, and so would arrive empty", node.Name)
		}
	}
	kit := &backup.Kit{Topology: c.subject.Topology, Module: c.name, Runtime: topology.Home(c.env.Config, c.subject.Topology), Generation: c.subject.Generation()}
	_, err = askOn(ctx, c.env, c.to, backup.RuntimeRequest{Action: backup.Admit, Topology: kit.Topology, Kit: kit})
	return err
}

func (c *carrier) Carry(ctx context.Context, release generation.Generation) error {
	roles, repository := []backup.Role{backup.Main}, c.open(ctx, backup.Main)
	reply, err := c.saveHeld(ctx, c.subject, &release, roles, false)
	c.record(c.name, roles, reply, err, new(report))
	saved := reply.Saved[backup.Main]
	if err = cmp.Or(err, saved.Failure.Err()); err != nil {
		return fmt.Errorf("its backup failed: %w", err)
	}
	kit, _, err := repository.kit(ctx, c.env, saved.Entry)
	if err != nil {
		return err
	}
	if len(kit.LeftOut) > 0 {
		return fmt.Errorf("%s would be left behind, since %s", kit.LeftOut[0], kit.LeftOut[0].Why)
	}
	c.env.Log.For(c.name).Infof("backed up as %s; restoring that on %s", saved.Entry.Short(), c.to.Title())
	reply, err = askOn(ctx, c.env, c.to, backup.RuntimeRequest{Action: backup.Arrive, Topology: kit.Topology, Kit: kit, From: repository.source(saved.Entry)})
	c.told.Backup, c.told.Notes = saved.Entry.ID, reply.Notes
	return err
}
