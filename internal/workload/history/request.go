package history

import (
	"cmp"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// An Action is a step of a module's update that concerns its topology. docs/architecture.md gives their order.
type Action string

// The actions.
const (
	Open     Action = "open"     // say whether the topology may be updated, and make what runs the module's current generation
	Prepare  Action = "prepare"  // pull and check; the attempt begins
	Snapshot Action = "snapshot" // copy the data, and stop the writers
	Restore  Action = "restore"  // stop the new generation, and put the data back
	Revert   Action = "revert"   // start the previous generation; the attempt ends
	Commit   Action = "commit"   // keep what runs; the attempt ends
	Abort    Action = "abort"    // end an attempt that has changed nothing
)

// The actions that the owner asks for between updates.
const (
	Stop    Action = "stop"    // stop the containers, and keep them stopped
	Start   Action = "start"   // undo Stop
	Restart Action = "restart" // restart containers in order
	Leave   Action = "leave"   // Stop, for the copy that a move does not keep running
)

// ByMove stands, in the stop of Leave, where the owner's name would.
const ByMove = "a move"

// A Request is the detail of a request to a runtime's service. Action is set for the verb generation.
type Request struct {
	Action Action `json:"action,omitempty"`
	Files  Files  `json:"files,omitzero"`
	topology.Consent

	// Number is the module's generation, for Open and Commit. Keep lists those that stay.
	Number int   `json:"number,omitempty"`
	Keep   []int `json:"keep,omitempty"`

	// Follow makes Prepare take moved tags. Changed tells it that the release or the config is new.
	Follow  bool `json:"follow,omitempty"`
	Changed bool `json:"changed,omitempty"`
	// Quiet tells Open that nothing is new to the module. If nothing is new to its topology either, Open does the whole night's work.
	Quiet bool `json:"quiet,omitempty"`
	// Before are the files of the current generation, for Prepare.
	Before Files `json:"before,omitzero"`
	// Back makes Prepare go to an earlier generation.
	Back *Choice `json:"back,omitempty"`

	// Dependants and Resume are for Snapshot: the topologies that are stopped too, and whether the old containers start again.
	Dependants []string `json:"dependants,omitempty"`
	Resume     bool     `json:"resume,omitempty"`

	// KeepData and StopAll are for Restore.
	KeepData bool `json:"keepData,omitempty"`
	StopAll  bool `json:"stopAll,omitempty"`

	// Stopped says who asks for Stop. Containers lists those to Restart, and is empty for all.
	Stopped    *site.Stop `json:"stopped,omitempty"`
	Containers []string   `json:"containers,omitempty"`
}

// Files says where a generation's topology.yaml is read from.
type Files struct {
	// Dir is the folder. It is "" if the files are unknown; the recorded graph then stands for them.
	Dir string `json:"dir,omitempty"`
	// Converted is the folder of the topology, if that was converted from the files in Dir.
	Converted string `json:"converted,omitempty"`
	// Copy is the folder that stands for "/" if Dir lies in a copy of the checkout.
	Copy string `json:"copy,omitempty"`
	// Mounts maps paths of the checkout to the copies that are mounted in their place.
	Mounts map[string]string `json:"mounts,omitempty"`
}

// A Reply is the detail of the reply to the verb generation.
type Reply struct {
	// Paused says why the topology must be left alone, after Open.
	Paused string `json:"paused,omitempty"`
	// Finished says that a Quiet Open has found all as it should be, and has committed.
	Finished bool `json:"finished,omitempty"`
	// Changed says that Prepare found something to replace, make or remove. After the verb fingerprint, it says that an image is new.
	Changed bool `json:"changed,omitempty"`
	// Output has the last lines of the failed containers, after Restore. Data is what became of the data, after Revert.
	Output map[string][]string `json:"output,omitempty"`
	Data   Restoration         `json:"data,omitzero"`
}

// TopologyDir is the folder that holds the topology.
func (f Files) TopologyDir() string { return cmp.Or(f.Converted, f.Dir) }

// Graph compiles the module's topology. Paths that it writes, and files that the copy only links to, are the checkout's.
func (f Files) Graph(m module.Module) (engine.Graph, error) {
	g, found := topology.OfModuleIn(f.TopologyDir(), m)
	if err := found.Err(); err != nil || f.Copy == "" {
		return g, err
	}
	labels := map[string]string{}
	for key, value := range g.Labels {
		labels[strings.Replace(key, f.Copy, "", 1)] = strings.TrimPrefix(value, f.Copy)
	}
	g.Labels = labels
	return topology.EditContainers(g, func(_ string, spec *topology.Container) {
		for target, bind := range spec.Binds {
			bind.Source = strings.TrimPrefix(bind.Source, f.Copy)
			spec.Binds[target] = bind
		}
	})
}

// Mount gives each read-only mount its copy, if it has one.
func (f Files) Mount(g engine.Graph) (engine.Graph, error) {
	if len(f.Mounts) == 0 {
		return g, nil
	}
	return topology.EditContainers(g, func(_ string, spec *topology.Container) {
		for target, bind := range spec.Binds {
			if copied := f.Mounts[bind.Source]; copied != "" && bind.ReadOnly() {
				bind.Source = copied
				spec.Binds[target] = bind
			}
		}
	})
}
