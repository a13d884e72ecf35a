package backup

import (
	"mothership/internal/backup/restic"
	"mothership/internal/engine"
	"mothership/internal/module/generation"
	"mothership/internal/workload/history"
)

// Verb is the hidden command with which a controller takes one request on its standard input.
const Verb = "backup-request"

// Protocol is the version of the requests. A controller refuses any other.
const Protocol = 1

// An Action is what a request asks for.
type Action string

// The actions of restic-controller.
const (
	Init        Action = "init"
	List        Action = "list"
	SaveFiles   Action = "save-files"
	FetchFiles  Action = "fetch-files"
	Forget      Action = "forget" // and prune
	Check       Action = "check"
	DropBroken  Action = "drop-broken"
	MarkDamaged Action = "mark-damaged"
)

// A RepositoryRequest is for restic-controller.
type RepositoryRequest struct {
	Protocol int            `json:"protocol"`
	Action   Action         `json:"action"`
	Access   restic.Access  `json:"access"`
	Backup   restic.Backup  `json:"backup,omitzero"`
	Restore  restic.Restore `json:"restore,omitzero"`
	// IDs are snapshots, or for DropBroken packs.
	IDs []string `json:"ids,omitempty"`
	// Check reads one Part of so many Parts.
	Part  int `json:"part,omitempty"`
	Parts int `json:"parts,omitempty"`
}

// A RepositoryReply answers a RepositoryRequest.
type RepositoryReply struct {
	Failure   *Failure          `json:"failure,omitempty"`
	Snapshots []restic.Snapshot `json:"snapshots,omitempty"`
	Summary   restic.Summary    `json:"summary,omitzero"`
	Files     int64             `json:"files,omitempty"`
	Broken    []string          `json:"broken,omitempty"`
}

// The actions of the controller of a runtime.
const (
	Save    Action = "save"     // back up a topology's generation and data
	Stage   Action = "stage"    // make a backup a generation and a copy, which a rollback can then go to
	Survey  Action = "survey"   // name what exists of some kits' topologies
	Revive  Action = "revive"   // make a topology from a backup, where none of it exists
	Prove   Action = "prove"    // run a backup as a trial copy
	Try     Action = "try"      // run another graph as a trial copy, on today's data
	Admit   Action = "admit"    // say whether a topology from another runtime could arrive
	Arrive  Action = "arrive"   // run a topology on its backup from another runtime
	CleanUp Action = "clean-up" // end what a killed backup or trial has left
)

// A RuntimeRequest is for the controller that runs a topology.
type RuntimeRequest struct {
	Protocol int    `json:"protocol"`
	Action   Action `json:"action"`
	Topology string `json:"topology,omitempty"`

	// Targets, Release, Trees, Exclude and Filled are for Save. Trees are the folders of the release's files.
	Targets []Target               `json:"targets,omitempty"`
	Release *generation.Generation `json:"release,omitempty"`
	Trees   []string               `json:"trees,omitempty"`
	Exclude []string               `json:"exclude,omitempty"`
	// Filled lists the places that must not be empty.
	Filled []string `json:"filled,omitempty"`

	// From and Kit are the backup to use. From is nil for a topology that has none, and is revived from its record.
	From *Source `json:"from,omitempty"`
	Kit  *Kit    `json:"kit,omitempty"`
	Kits []Kit   `json:"kits,omitempty"`
	// Only names the places to Stage, and is empty for all.
	Only []string `json:"only,omitempty"`
	// KitDir is where the kit's files lie, for Prove. Proven says that its generation has passed a drill before.
	KitDir string `json:"kitDir,omitempty"`
	Proven bool   `json:"proven,omitempty"`
	// Graph is what Try runs.
	Graph engine.Graph `json:"graph,omitzero"`
}

// A Target is a repository that a backup goes to.
type Target struct {
	Role    Role          `json:"role"`
	Access  restic.Access `json:"access"`
	Machine string        `json:"machine"`
	Parent  string        `json:"parent,omitempty"`
	// Images has the snapshot of each image that this machine has put there.
	Images map[string]string `json:"images,omitempty"`
}

// A Source is a backup in its repository.
type Source struct {
	Access   restic.Access     `json:"access"`
	Snapshot string            `json:"snapshot"`
	Images   map[string]string `json:"images,omitempty"`
}

// A RuntimeReply answers a RuntimeRequest.
type RuntimeReply struct {
	Failure *Failure `json:"failure,omitempty"`
	// Notes are sentences for the owner.
	Notes []string `json:"notes,omitempty"`

	// Saved has the outcome for each target. Filled lists the places that hold files.
	Saved  map[Role]Saved `json:"saved,omitempty"`
	Filled []string       `json:"filled,omitempty"`
	// Frozen is how long the containers stood still, in seconds. Stopped says that they were stopped for that.
	Frozen  float64 `json:"frozen,omitempty"`
	Stopped bool    `json:"stopped,omitempty"`

	// Staged are the places that the copy has.
	Staged []history.Place `json:"staged,omitempty"`
	Trial  Trial           `json:"trial,omitzero"`
}

// Saved is the outcome of a backup in one repository.
type Saved struct {
	Entry   Entry    `json:"entry,omitzero"`
	Added   int64    `json:"added"`
	Failure *Failure `json:"failure,omitempty"`
	// Images has the snapshots of the images that it has added.
	Images map[string]string `json:"images,omitempty"`
}

// A Verdict is the outcome of a trial.
type Verdict string

// The verdicts.
const (
	Passed Verdict = "passed"
	Fails  Verdict = "failed"
	// NotProvable says that the app does not start while it is cut off from all else, whatever its data.
	NotProvable Verdict = "not provable"
)

// A Trial is what became of a trial copy.
type Trial struct {
	Verdict Verdict `json:"verdict"`
	Why     string  `json:"why,omitempty"`
	// Output has the last lines of the container that failed.
	Output []string `json:"output,omitempty"`
}

// The reasons of the faults of data.
const (
	DataMissing = "data-missing"
	DataEmpty   = "data-empty"
)

// Err is why the trial failed, or nil.
func (t Trial) Err() error {
	if t.Verdict != Fails {
		return nil
	}
	return failureText(t.Why)
}
