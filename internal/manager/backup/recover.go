package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/engine/dag"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/lifecycle"
	"mothership/internal/module/storeapp"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// A recovery is on record from before its first change until all is back, so that it can go on after a kill.
type recovery struct {
	// Machine is the machine whose backups are used.
	Machine string `json:"machine"`
	// Placed says that the config root is back, and Done lists the subjects that are. Ended says that each has been tried.
	Placed bool     `json:"placed,omitempty"`
	Done   []string `json:"done,omitempty"`
	Ended  bool     `json:"ended,omitempty"`

	env        local.Env
	repository *repository
	// latest is the backup of the config root. It has been restored to old, below staged.
	latest backup.Entry
	staged string
	old    site.Root
	parts  []*part
}

// A part is one subject of a recovery. entry is nil if it has no backup, and err says why its backup cannot be read.
type part struct {
	name  string
	entry *backup.Entry
	kit   *backup.Kit
	trees string
	err   error
}

func readRecovery(root site.Root) (*recovery, error) {
	r := new(recovery)
	_, err := files.ReadJSON(backup.RecoveryFile(root), r)
	return r, err
}

func (r *recovery) save() error {
	return files.WriteJSON(backup.RecoveryFile(r.env.Config), r, files.Private)
}

func recoverSite(ctx context.Context, call *cli.Call) error {
	root := call.Env.Config
	access, err := givenAccess(call)
	if err != nil || access.Password == "" {
		return cmp.Or(err, cli.Usagef("name the file that holds the repository's password with --password-file"))
	}
	held, err := lock(ctx, call.Env)
	if err != nil {
		return err
	}
	defer held.Release()
	defer os.RemoveAll(backup.WorkRoot(root))
	r, err := readRecovery(root)
	applied, _ := topology.Applied(root) // a root that cannot be read fails below
	if err != nil || r.Machine == "" && (files.Exists(root.Path(site.SiteFile)) || len(applied)+len(module.Names(root)) > 0) {
		return cmp.Or(err, fmt.Errorf("%s holds a site that is in use, and nothing was changed: to bring one module back, use 'mothership restore'", root.Dir))
	}
	r.env, r.repository = call.Env, &repository{access: access}
	if err := r.plan(ctx, cmp.Or(r.Machine, call.String("machine")), call.StringSlice("at")); err != nil {
		return err
	}
	r.show()
	if err := call.Confirm("Recover it?"); err != nil {
		return err
	}
	r.Machine = r.latest.Machine
	if err := r.placeConfig(ctx); err != nil {
		return err
	}
	result, err := r.reviveAll(ctx)
	return cmp.Or(err, result.finish(call))
}

// plan reads the backups, and changes nothing.
func (r *recovery) plan(ctx context.Context, machine string, chosen []string) (err error) {
	if r.repository.all, err = list(ctx, r.env, r.repository.access); err != nil {
		return err
	}
	sites := r.repository.all.Sites()
	if latest := backup.Latest(r.repository.all.By(machine).Of(backup.SiteSubject)); machine != "" && latest != nil {
		sites = []backup.Entry{*latest}
	} else if len(sites) != 1 || machine != "" {
		names := []string{}
		for _, e := range sites {
			names = append(names, fmt.Sprintf("%s (%s)", e.Machine, history.Time(e.At)))
		}
		return fmt.Errorf("the repository has the backups of %d machines %v: name one with --machine", len(sites), names)
	}
	catalog := r.repository.all.OfSite(sites[0].Machine, sites[0].Earlier)
	entries := map[string]*backup.Entry{}
	for _, e := range catalog {
		if !e.Damaged && e.Subject != backup.ImageSubject {
			entries[e.Subject] = &e
		}
	}
	for _, id := range chosen {
		i := slices.IndexFunc(catalog, func(e backup.Entry) bool { return id != "" && strings.HasPrefix(e.ID, id) })
		if i < 0 {
			return fmt.Errorf("that site has no backup %q", id)
		}
		if catalog[i].Damaged {
			return fmt.Errorf("the backup %s is damaged: choose another", catalog[i].Short())
		}
		entries[catalog[i].Subject] = &catalog[i]
	}
	r.latest = *entries[backup.SiteSubject]
	return r.readParts(ctx, entries)
}

// readParts takes what was applied when the config root was backed up, and what has been backed up since.
func (r *recovery) readParts(ctx context.Context, entries map[string]*backup.Entry) error {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		r.parts = append(r.parts, &part{name: name, entry: entries[name]})
	}
	var failure error
	dag.Each(len(r.parts), 4, func(i int) {
		if p := r.parts[i]; p.name == backup.SiteSubject {
			r.staged, failure = r.repository.fetch(ctx, r.env, r.latest, "/")
		} else {
			p.kit, p.trees, p.err = r.repository.kit(ctx, r.env, *p.entry)
		}
	})
	r.old = site.Root{Dir: filepath.Join(r.staged, r.latest.Root)}
	if failure != nil || !files.Exists(r.old.Path(site.SiteFile)) {
		return errors.Join(fmt.Errorf("the backup %s of the config root cannot be read: choose an earlier one with --at", r.latest.Short()), failure)
	}
	subjects, _ := backup.Subjects(r.old) // the backup of one whose record is damaged has its own
	r.parts = slices.DeleteFunc(r.parts, func(p *part) bool {
		m, installed, _ := module.Find(r.old, p.name)
		applied := slices.ContainsFunc(subjects, func(s backup.Subject) bool { return s.Name() == p.name })
		return p.name == backup.SiteSubject || !applied && (!installed || !m.Managed() || !m.Requires(topology.Service)) && p.entry.At.Before(r.latest.At)
	})
	for _, s := range subjects {
		if entries[s.Name()] == nil {
			r.parts = append(r.parts, &part{name: s.Name(), kit: kitOfRecord(r.old, s)})
		}
		for _, p := range r.parts { // the config root knows better whether the owner has stopped it since
			if p.name == s.Name() && p.kit != nil && p.entry != nil && p.entry.At.Before(r.latest.At) {
				p.kit.Stopped = s.Stopped
			}
		}
	}
	modules, _, _ := module.List(r.old) // only for the order
	steps, _ := module.Order(modules)
	position := func(p *part) int {
		return slices.IndexFunc(steps, func(step module.Step) bool { return step.Module.Name == p.name })
	}
	slices.SortStableFunc(r.parts, func(a, b *part) int { return position(a) - position(b) })
	return r.requireUnused(ctx)
}

// kitOfRecord describes a topology that has no backup.
func kitOfRecord(root site.Root, s backup.Subject) *backup.Kit {
	g := s.Generation()
	g.At = time.Now()
	if journal, err := history.Read(root, s.Topology); err == nil {
		g.Number = max(journal.Current, 1)
	}
	return &backup.Kit{Runtime: topology.Home(root, s.Topology), Topology: s.Topology, Module: s.Module, Generation: g, Stopped: s.Stopped}
}

func (r *recovery) requireUnused(ctx context.Context) error {
	request := backup.RuntimeRequest{Action: backup.Survey}
	for _, p := range r.parts {
		if p.err == nil && r.Machine == "" && r.runtimeOf(p, r.old) == topology.Podman { // a cluster outlives the machine
			request.Kits = append(request.Kits, *p.kit)
		}
	}
	if request.Kits == nil {
		return nil
	}
	found, err := askRuntime(ctx, r.env, request)
	if err == nil && len(found.Notes) > 0 {
		err = fmt.Errorf("the site is in use on this Podman, which has its %s. Nothing was changed: docs/backups-by-hand.md says how to get "+
			"the config root alone back", strings.Join(found.Notes, ", "))
	}
	return err
}

// runtimeOf says where a part lived last: its backup knows, unless the config root was backed up later.
func (r *recovery) runtimeOf(p *part, root site.Root) topology.Runtime {
	if p.entry != nil && p.entry.At.After(r.latest.At) {
		return p.kit.On()
	}
	return topology.Home(root, p.kit.Topology)
}

func (r *recovery) show() {
	w := r.env.Log.Writer()
	fmt.Fprintf(w, "The site of machine %s comes back in %s, as it was at %s.\n", r.latest.Machine, r.env.Config.Dir, history.Time(r.latest.At))
	for _, p := range r.parts {
		switch {
		case slices.Contains(r.Done, p.name):
			fmt.Fprintf(w, "  %s: is back already\n", p.name)
		case p.err != nil:
			fmt.Fprintf(w, "  %s: CANNOT come back: %s\n", p.name, p.err)
		case p.entry == nil:
			fmt.Fprintf(w, "  %s: has NO backup, and starts only if it needs no data\n", p.name)
		default:
			fmt.Fprintf(w, "  %s: generation %d of %s, with %s\n", p.name, p.entry.Generation, history.Time(p.entry.At), describe(p.kit.Places))
		}
		if p.err == nil && r.runtimeOf(p, r.old) == topology.Kubernetes {
			fmt.Fprintf(w, "    This machine takes %s over on the cluster. Go on only if the old machine is gone for good.\n", p.name)
		}
	}
	fmt.Fprintln(w, "It starts pinned: nothing is updated, and no device or guest is changed, until 'mothership unpin'.")
}

// reviveAll goes on past a subject that fails.
func (r *recovery) reviveAll(ctx context.Context) (*report, error) {
	result := new(report)
	for _, p := range r.parts {
		if slices.Contains(r.Done, p.name) || ctx.Err() != nil {
			continue
		}
		notes, err := r.revive(ctx, p)
		if err == nil {
			r.Done = append(r.Done, p.name)
			result.add(line{Subject: p.name, Text: fmt.Sprintf("is back, at generation %d", p.kit.Generation.Number), Notes: notes}, r.save())
		} else {
			result.add(line{Subject: p.name, Notes: append(notes, "Mend that, and run the same command again. --at ID takes an earlier backup.")}, err)
		}
	}
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	for _, archived := range r.archivedLines() {
		result.add(archived, nil)
	}
	result.add(line{Subject: "site", Text: "its config is back, and it is pinned. Look at 'mothership plan', then run 'mothership unpin'."}, nil)
	if r.Ended = true; len(r.Done) < len(r.parts) {
		return result, r.save()
	}
	return result, files.Remove(backup.RecoveryFile(r.env.Config))
}

func (r *recovery) revive(ctx context.Context, p *part) ([]string, error) {
	if p.err != nil {
		return nil, p.err
	}
	root := r.env.Config
	if p.kit.Release != nil && !files.Exists(topology.RecordFile(root, p.kit.Topology)) {
		store := generation.Open(root, site.Site{})
		err := cmp.Or(store.Take(ctx, p.trees), lifecycle.Revive(ctx, root, p.name, *p.kit.Release))
		if err = errors.Join(err, store.Close()); err != nil {
			return nil, err
		}
	}
	m, _ := module.Read(root, p.name) // a topology from a file has none
	storeapp.KeepPrivate(m)
	request := backup.RuntimeRequest{Action: backup.Revive, Topology: p.kit.Topology, Kit: p.kit}
	if p.entry != nil {
		request.From = r.repository.source(*p.entry)
	}
	reply, err := askOn(ctx, r.env, r.runtimeOf(p, root), request)
	return reply.Notes, err
}
