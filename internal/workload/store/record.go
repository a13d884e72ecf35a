// Package store holds what a runtime's controller remembers of each topology: the graph last applied, what it made for it,
// and its faults. A record holds no secret, only keyed hashes of them.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

const version = 1

// A Record is the file of one topology. Whoever changes it holds its Lock.
type Record struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Module is the module that the topology belongs to, or "".
	Module string `json:"module,omitempty"`
	Paused bool   `json:"paused,omitempty"`
	// Stopped is set while the owner keeps the topology stopped. Paused is then set too, which is all that the watcher reads.
	Stopped *site.Stop `json:"stopped,omitempty"`
	// Graph is what the watcher keeps up, with images pinned. Proven says that it has been reached once.
	Graph  engine.Graph `json:"graph"`
	Proven bool         `json:"proven"`

	Containers map[string]Container `json:"containers"`
	Volumes    map[string]Volume    `json:"volumes"`
	// AdoptedNetworks are used and never removed.
	AdoptedNetworks map[string]bool        `json:"adoptedNetworks"`
	Faults          map[string]*FaultState `json:"troubles"`
	// Addresses has, for each container, the address that it keeps on each network.
	Addresses map[string]map[string]netip.Addr `json:"addresses,omitempty"`
	Jobs      map[string]*Job                  `json:"jobs,omitempty"`

	// On is the runtime whose record this is.
	On   topology.Runtime `json:"-"`
	file files.StateFile
}

// Container is what must outlast one container.
type Container struct {
	ID string `json:"id"`
	// Carried maps each path that the image keeps data in, and that the topology mounts nothing at, to its volume.
	Carried map[string]string `json:"carried,omitempty"`
}

// A Volume is one that has existed, so that its absence is an alarm.
type Volume struct {
	// Created tells it from a later volume of the same name.
	Created time.Time `json:"created"`
	// Postgres is the major version that last ran on it, or 0.
	Postgres int `json:"postgres,omitempty"`
}

// Read returns a topology's record, which is empty if it has none.
func Read(root site.Root, on topology.Runtime, name string) (*Record, error) {
	if err := site.CheckName("topology", name); err != nil {
		return nil, err
	}
	r := &Record{
		Version: version, Name: name, On: on, file: files.StateFile{Path: on.RecordFile(root, name)},
		Containers: map[string]Container{}, Volumes: map[string]Volume{}, AdoptedNetworks: map[string]bool{}, Faults: map[string]*FaultState{},
		Addresses: map[string]map[string]netip.Addr{}, Jobs: map[string]*Job{},
	}
	if err := r.file.Load(r); err != nil {
		return nil, fmt.Errorf("the record of topology %q cannot be read (%w): rebuild it with 'mothership %[3]s repair %[1]s'", name, err, on)
	}
	if r.Version > version {
		return nil, fmt.Errorf("%s was written by a later release", r.file.Path)
	}
	return r, nil
}

// ReadApplied is Read for a topology that must have been applied.
func ReadApplied(root site.Root, on topology.Runtime, name string) (*Record, error) {
	r, err := Read(root, on, name)
	if err == nil && !r.Exists() {
		return nil, NotApplied(root, on, name)
	}
	return r, err
}

// All reads every record. With an error it still returns those that it could read.
func All(root site.Root, on topology.Runtime) ([]*Record, error) {
	records, unreadable, err := Readable(root, on)
	for _, name := range slices.Sorted(maps.Keys(unreadable)) {
		err = errors.Join(err, unreadable[name])
	}
	return records, err
}

// Readable is All with the error of each record apart, by its topology's name.
func Readable(root site.Root, on topology.Runtime) (records []*Record, unreadable map[string]error, err error) {
	names, err := on.Applied(root)
	unreadable = map[string]error{}
	for _, name := range names {
		if r, problem := Read(root, on, name); problem == nil {
			records = append(records, r)
		} else {
			unreadable[name] = problem
		}
	}
	return records, unreadable, err
}

// Exists reports whether the record is on disk.
func (r *Record) Exists() bool { return files.Exists(r.file.Path) }

// StartCommand is the command that starts the topology after a stop.
func (r *Record) StartCommand() string {
	if r.Module != "" {
		return "mothership start " + r.Module
	}
	return "mothership container start " + r.Name
}

// RequireStarted refuses a topology that the owner has stopped.
func (r *Record) RequireStarted() error {
	if r.Stopped == nil {
		return nil
	}
	return fmt.Errorf("topology %q was %s, and stays stopped until '%s'", r.Name, r.Stopped, r.StartCommand())
}

// Choose returns the full names of the given containers, or of all if none is given. "db" will do for "shop-db".
func (r *Record) Choose(given []string) (names []string, err error) {
	specs, err := Specs(r.Graph)
	if err != nil {
		return nil, err
	}
	known := slices.Sorted(maps.Keys(specs))
	if len(given) == 0 {
		return known, nil
	}
	for _, name := range given {
		full, err := topology.ChooseContainer(r.Name, name, known)
		if err != nil {
			return nil, err
		}
		names = append(names, full)
	}
	return names, nil
}

// ChooseApps is Choose for a restart, which needs a topology that is started, and takes no job.
func (r *Record) ChooseApps(given []string) ([]string, error) {
	names, err := r.Choose(given)
	if err = cmp.Or(r.RequireStarted(), err); err != nil {
		return nil, err
	}
	specs, _ := Specs(r.Graph) // Choose has read them
	isJob := func(name string) bool { return specs[name].Job != nil }
	if i := slices.IndexFunc(names, isJob); i >= 0 && len(given) > 0 {
		return nil, fmt.Errorf("%s is a job: run it with '%s'", names[i], r.RunCommand(names[i]))
	}
	return slices.DeleteFunc(names, isJob), nil
}

// MarkStopped puts a stop on record before any container stops, so that nothing undoes a stop that was cut short.
func (r *Record) MarkStopped(stop *site.Stop) error {
	r.Stopped, r.Paused = cmp.Or(r.Stopped, stop), true
	return r.Save()
}

// NotApplied is the error for a name that no topology has.
func NotApplied(root site.Root, on topology.Runtime, name string) error {
	names, _ := on.Applied(root)
	return fmt.Errorf("no topology %q has been applied%s", name, finding.Choices(name, names))
}

// Save writes the record if it has changed.
func (r *Record) Save() error { return r.file.Save(r) }

// Delete removes the record.
func (r *Record) Delete() error { return files.Remove(r.file.Path) }

// Lock waits until no apply and no healing works on a topology.
func Lock(ctx context.Context, env local.Env, name string) (*engine.Lock, error) {
	if err := site.CheckName("topology", name); err != nil {
		return nil, err
	}
	return engine.TakeLock(ctx, env.Config, env.Log.For(name), topology.LockName(name))
}

// Edit changes the record of an applied topology.
func Edit(ctx context.Context, env local.Env, on topology.Runtime, name string, change func(*Record) error) error {
	lock, err := Lock(ctx, env, name)
	if err != nil {
		return err
	}
	defer lock.Release()
	r, err := ReadApplied(env.Config, on, name)
	if err != nil {
		return err
	}
	if err := change(r); err != nil {
		return err
	}
	return r.Save()
}

// Specs decodes the containers of a graph, by name. A field that this release does not know is an error, not ignored.
func Specs(g engine.Graph) (map[string]*topology.Container, error) {
	return topology.SpecsOf[*topology.Container](g, topology.KindContainer)
}

// Carried returns a copy of each container's carried volumes.
func (r *Record) Carried() map[string]map[string]string {
	carried := map[string]map[string]string{}
	for name, c := range r.Containers {
		if len(c.Carried) > 0 {
			carried[name] = maps.Clone(c.Carried)
		}
	}
	return carried
}

// Generation is what the record describes, as a generation.
func (r *Record) Generation(number int) history.Generation {
	return history.Generation{Number: number, At: time.Now(), Graph: r.Graph, Carried: r.Carried()}
}

// ForgetVolume takes a volume out of the record, so that its absence is no alarm.
func (r *Record) ForgetVolume(name string) {
	delete(r.Volumes, name)
	for _, c := range r.Containers {
		maps.DeleteFunc(c.Carried, func(_, volume string) bool { return volume == name })
	}
}

// Abandon deletes the record and the journal of a topology whose runtime is gone.
func Abandon(ctx context.Context, env local.Env, on topology.Runtime, name string) error {
	lock, err := Lock(ctx, env, name)
	if err != nil {
		return err
	}
	defer lock.Release()
	return errors.Join(files.Remove(history.File(env.Config, on, name)), files.Remove(on.RecordFile(env.Config, name)))
}

// OfModule names a module's topology, or returns "". Most bear the module's name, which spares a sweep reading all for each.
func OfModule(root site.Root, on topology.Runtime, owner string) (string, error) {
	if r, err := Read(root, on, owner); err == nil && r.Module == owner {
		return owner, nil
	}
	records, err := All(root, on)
	for _, r := range records {
		if r.Module == owner {
			return r.Name, nil
		}
	}
	return "", err
}
