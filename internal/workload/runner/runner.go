// Package runner is what generations, backups and a module's verbs ask of a runtime. They are written once, on top of it.
package runner

import (
	"context"
	"slices"
	"time"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/engine"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// The reasons of the faults that concern a runtime as a whole.
const (
	Unreachable  = "socket"        // it does not answer
	NodeLost     = "node-lost"     // the machine that has the containers does not answer
	OtherRuntime = "other-runtime" // the topology was applied to another one of its kind
)

// A Topology is one topology's record and journal, beside its runtime.
type Topology struct {
	*store.State
	Runtime
}

// A Mode says how a topology is opened.
type Mode int

// The modes.
const (
	Look Mode = iota // no lock is taken, and nothing is written
	Lock             // its lock is held until Close
	Idle             // as Lock, once none of its jobs runs
)

// An Opener opens a topology on one runtime.
type Opener func(ctx context.Context, env local.Env, name string, mode Mode) (*Topology, error)

// With opens a topology for some work.
func (open Opener) With(ctx context.Context, env local.Env, name string, mode Mode, do func(*Topology) error) error {
	t, err := open(ctx, env, name, mode)
	if err != nil {
		return err
	}
	defer t.Close()
	return do(t)
}

// A Runtime works on one topology.
type Runtime interface {
	Containers
	Data
	Backups
	// Open opens a topology on the same runtime.
	Open(ctx context.Context, name string, mode Mode) (*Topology, error)
	// Close releases the lock. It may be called twice.
	Close()
	// IsLocal reports whether the containers can mount this machine's files.
	IsLocal() bool
}

// Containers is the part of a runtime that changes what runs.
type Containers interface {
	// Plan reads a graph's secrets, chooses its images and compares. Preview only compares, and needs no lock.
	Plan(ctx context.Context, g engine.Graph, options Options) (Rollout, error)
	Preview(ctx context.Context, g engine.Graph, options Options) (engine.Result, error)
	// Drift is Preview for the recorded graph.
	Drift(ctx context.Context) (engine.Result, error)
	// ImageDigests identifies the images that a graph would get. moved says that one differs from what runs.
	ImageDigests(ctx context.Context, g engine.Graph) (digests string, moved bool, err error)

	// Halt stops some containers, after all that depend on them. StartRecorded starts the recorded graph again, and runs no job.
	Halt(ctx context.Context, choice Choice) error
	StartRecorded(ctx context.Context) error
	// HoldRequests makes visitors wait, where the runtime can.
	HoldRequests(ctx context.Context)
	// NewOutput returns the last lines of the containers that the attempt has made.
	NewOutput(ctx context.Context) (map[string][]string, error)
	// Frozen names a container that someone has frozen behind our back, or returns "".
	Frozen(ctx context.Context) (string, error)

	// Stop, Start, Restart and Remove are the owner's commands. Remove keeps the volumes.
	Stop(ctx context.Context, stop *site.Stop) error
	Start(ctx context.Context) (engine.Result, error)
	Restart(ctx context.Context, containers []string) (engine.Result, error)
	Remove(ctx context.Context) (engine.Result, error)

	// ProtectImages keeps the images of the kept graphs. TidyImages and TidySecrets remove what none of those uses.
	ProtectImages(ctx context.Context) error
	TidyImages(ctx context.Context) error
	TidySecrets(ctx context.Context) error
	// SecretValue is the topology's store.Vault.
	SecretValue(ctx context.Context, digest string) (string, error)
}

// A Choice picks containers to halt: all, those that the attempt has made, or those that are named.
type Choice struct {
	All, New bool
	Named    map[string]bool
}

// Data is the part of a runtime that reaches volumes.
type Data interface {
	// Places lists what exists and is written by the recorded graph or by another, and decides the care of each.
	Places(ctx context.Context, g engine.Graph) ([]history.Place, error)
	// Volumes says when each volume was made that the topology may use, by name.
	Volumes(ctx context.Context) (map[string]time.Time, error)
	// EnsureVolumes makes some volumes of a graph, and records them in memory.
	EnsureVolumes(ctx context.Context, g engine.Graph, names []string) error
	RemoveVolume(ctx context.Context, name string) error

	// MakeStore makes the volume of the topology's copies, and returns its folder.
	MakeStore(ctx context.Context) (folder string, err error)
	// Mounts returns a mount for each place that exists, by its source.
	// all lists every place of the topology, so that one which lies inside another is left out of that.
	Mounts(ctx context.Context, storeFolder string, places, all []history.Place) (map[string]copier.Mount, error)
	// StartCopier ends an earlier copier of the topology first.
	StartCopier(ctx context.Context, mounts []copier.Mount) (*copier.Session, error)
}

// Backups is the part of a runtime that only backups need.
type Backups interface {
	WithRestic(ctx context.Context, v copier.Visit, do func(restic.Client) error) error
	// Running lists the running containers in the order of their start. Freeze and EndLease go by their ids.
	Running(ctx context.Context) ([]Container, error)
	Freeze(ctx context.Context, id string) error
	EndLease(ctx context.Context) error

	// HoldsDatabase reports whether a database of the recorded graph keeps its files in a source.
	HoldsDatabase(source string) bool
	// Obstacles says, by source, why some places of a graph must not be overwritten.
	Obstacles(ctx context.Context, g engine.Graph, sources []string) (map[string]string, error)
	// PrepareRevival makes the paths of the host that a backup has. It refuses if another release of the topology has outlived the machine.
	PrepareRevival(ctx context.Context, kit *backup.Kit) error
	PutSecrets(ctx context.Context, values map[string][]byte) error
	// Images describes the images that a backup has to name or to hold. LoadImages gives the runtime those that a backup holds.
	Images(specs map[string]*topology.Container) map[string]*history.Image
	LoadImages(ctx context.Context, kit *backup.Kit, from *backup.Source) error
	// Address is what the journal knows the runtime by.
	Address() string

	// PrepareTrial pulls the images of a graph that may come next, and reads its secrets. A verdict means that it need not be tried.
	PrepareTrial(ctx context.Context, g engine.Graph) (Trial, backup.Trial, error)
	// RunTrial returns an error only if the trial itself could not be made.
	RunTrial(ctx context.Context, trial Trial) (Outcome, error)
}

// A Container is one that runs.
type Container struct{ ID, Name string }

// A Trial is a graph that runs under other names, cut off from all else.
type Trial struct {
	Graph   engine.Graph
	Carried map[string]map[string]string
	Secrets map[string][]byte
	// Places are those in the copy history.TrialCopy, which lies in StoreFolder. Any other volume starts empty.
	Places      []backup.Place
	LeftOut     []history.Place
	StoreFolder string
	// Releases is a further folder whose files the containers may read, or "".
	Releases string
}

// An Outcome is a trial's verdict, with what explains it.
type Outcome struct {
	backup.Trial
	// Withheld names what the graph asks for, and the trial did not give.
	Withheld []string
	// InDatabase says that a database has failed, which needs nothing from outside.
	InDatabase bool
}

// Apply is Plan and Run.
func (t *Topology) Apply(ctx context.Context, g engine.Graph, options Options) (engine.Result, error) {
	r, err := t.Plan(ctx, g, options)
	if err != nil {
		return engine.Result{}, err
	}
	return r.Run(ctx)
}

// OpenStore is MakeStore, once no other command works on the copies.
func (t *Topology) OpenStore(ctx context.Context) (lock *engine.Lock, err error) {
	if lock, err = engine.TakeLock(ctx, t.Env.Config, t.Env.Log, history.StoreLock(t.Record.Name)); err != nil {
		return nil, err
	}
	folder, err := t.MakeStore(ctx)
	if err != nil {
		lock.Release()
		return nil, err
	}
	t.Journal.Store = folder
	return lock, nil
}

// Reached reports whether the graph runs. It ignores a deletion that failed, which is no reason to undo the rest.
func Reached(result engine.Result) bool {
	return !slices.ContainsFunc(result.Steps, func(s engine.Step) bool { return s.Action != engine.Delete && s.Status != engine.Done })
}
