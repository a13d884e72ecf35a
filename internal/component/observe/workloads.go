// Package observe is a manager's, and the portal's, only view of runtime state.
//
// Nothing here changes anything. A source that cannot be reached yields an error,
// so an empty list always means that nothing runs.
package observe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/engine"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// The states of a workload beyond Podman's own, such as "exited" and "paused".
const (
	Running   = "running"
	Unhealthy = "unhealthy" // it runs, and fails its probe
	Missing   = "missing"
	Blocked   = "blocked" // it is not running, and waits for something that it needs
)

// KindRecord is the kind of the one workload that stands for a topology whose record cannot be read.
const KindRecord = "record"

// A Workload is a container. A volume is listed too while it has a fault.
type Workload struct {
	// Topology is "" for a container that is not ours.
	Topology string `json:"topology"`
	Name     string `json:"name"`
	State    string `json:"state"`
	// Fault is the latest one, also after it has passed.
	Fault *Fault `json:"fault"`

	// Runtime is "" for Podman. Replicas is set for a Deployment.
	Runtime  topology.Runtime `json:"runtime,omitempty"`
	Replicas *Replicas        `json:"replicas,omitempty"`

	Kind   string `json:"kind"`
	Module string `json:"module,omitempty"`
	Image  string `json:"image,omitempty"`
	// Platform says that its module is a foundation module.
	Platform bool `json:"platform,omitempty"`
	// Paused says that its topology is not being healed.
	Paused bool `json:"paused,omitempty"`
	// Stopped says that the owner has stopped its topology, which is then paused too.
	Stopped *site.Stop        `json:"stopped,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Address is its own IP address, where this machine can reach that. Only a view of Everything has it.
	Address string `json:"address,omitempty"`
	// Published maps a TCP port of the container to the host:port at which this machine reaches it.
	Published map[uint16]string `json:"published,omitempty"`
	// Alarm is 0 unless it has a permanent fault, or keeps failing. It rises with each threshold of its faultPolicy.
	Alarm int `json:"alarm,omitempty"`
	// Output has its last lines from before its latest failure, until it has recovered.
	Output []string `json:"output,omitempty"`
	// File is the file that its topology was applied from. It is set with an alarm, whose remedy may need it.
	File string `json:"file,omitempty"`
	// WaitsFor names what a blocked workload needs.
	WaitsFor []string `json:"waitsFor,omitempty"`
	// History lists its last faults, oldest first.
	History []Incident `json:"history,omitempty"`
	// Job is set for a container that runs to its end.
	Job *Job `json:"job,omitempty"`
}

// Replicas counts the pods of a Deployment, and their restarts.
type Replicas struct {
	Desired  int `json:"desired"`
	Ready    int `json:"ready"`
	Updated  int `json:"updated"`
	Restarts int `json:"restarts"`
}

// On is the runtime that runs the workload.
func (w Workload) On() topology.Runtime { return cmp.Or(w.Runtime, topology.Podman) }

// An Incident is one failure.
type Incident struct {
	Class   engine.Class `json:"class"`
	Reason  string       `json:"reason"`
	Message string       `json:"message"`
	At      time.Time    `json:"at"`
}

// A Fault is the latest incident of a workload.
type Fault struct {
	Incident
	// Count is the number of failures in a row, up to this one.
	Count int `json:"count"`
	// Recovered says that the workload has been well for a while since.
	Recovered bool `json:"recovered"`
	// Undone says that the fault was that of a change which has been rolled back, and not of what runs.
	Undone bool `json:"undone,omitempty"`
}

// AsDeclared reports whether the workload runs, or is a job that need not run just now.
func (w Workload) AsDeclared() bool {
	return w.State == Running || w.State == Finished || w.State == Scheduled
}

// Troubled reports whether the workload is not as declared, or has failed and not yet stayed up.
func (w Workload) Troubled() bool { return !w.AsDeclared() || w.Fault != nil && !w.Fault.Recovered }

// Trouble says in a few words what is wrong with a troubled workload.
func (w Workload) Trouble() string {
	if w.Fault == nil || w.Fault.Recovered {
		return w.State
	}
	return fmt.Sprintf("%s, %s (%s)", w.State, w.Fault.Reason, w.Fault.Class)
}

// Up reports whether the workload has a process, be it well or not.
func (w Workload) Up() bool { return w.State == Running || w.State == Unhealthy }

// Endpoint returns the host:port at which this machine reaches a TCP port of the workload.
func (w Workload) Endpoint(port uint16) (string, bool) {
	if w.Address != "" {
		return net.JoinHostPort(w.Address, fmt.Sprint(port)), true
	}
	endpoint, ok := w.Published[port]
	return endpoint, ok
}

// A WorkloadList is sorted by topology and name.
type WorkloadList []Workload

// Text prints a table.
func (l WorkloadList) Text(w io.Writer) {
	if len(l) == 0 {
		fmt.Fprintln(w, "No topology has been applied.")
		return
	}
	fmt.Fprintln(w, "TOPOLOGY\tNAME\tSTATE\tLATEST FAULT")
	for _, workload := range l {
		state, fault := workload.State, "-"
		if count := workload.Replicas; count != nil {
			state = fmt.Sprintf("%d/%d %s", count.Ready, count.Desired, state)
		}
		if workload.Stopped != nil {
			state += " (" + workload.Stopped.String() + ")"
		} else if workload.Paused {
			state += " (healing paused)"
		}
		if f := workload.Fault; f != nil {
			fault = fmt.Sprintf("%s (%s, %dx, %s): %s", f.Reason, f.Class, f.Count, site.ShowTime(f.At), f.Message)
			if f.Undone {
				fault = "in a change that was undone: " + fault
			} else if f.Recovered {
				fault = "recovered from " + fault
			}
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", workload.Topology, workload.Name, state, fault)
	}
}

// WatcherSocket is where the watcher serves /workloads and /metrics.
func WatcherSocket(runDir string) string { return filepath.Join(runDir, "workloads.sock") }

// Watched lists every container, foreign ones included, as the watcher sees it. It needs no access to Podman.
func Watched(ctx context.Context, runDir string) (list WorkloadList, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err = AskWatcher(ctx, runDir, "/workloads", &list)
	return list, err
}

// publicLabels start the only labels of a foreign container that are shown. Others may hold anything, passwords included.
var publicLabels = []string{"zaentrum.io/", "app.kubernetes.io/"}

// PublicLabels returns those labels.
func PublicLabels(all map[string]string) map[string]string {
	labels := maps.Clone(all)
	maps.DeleteFunc(labels, func(name, _ string) bool {
		return !slices.ContainsFunc(publicLabels, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	return labels
}

// UnreadableRecords stands for the topologies whose record cannot be read, by their errors.
func UnreadableRecords(on topology.Runtime, unreadable map[string]error) WorkloadList {
	list := WorkloadList{}
	for name, err := range unreadable {
		list = append(list, unknown(on, KindRecord, name, err))
	}
	return list
}

func unknown(on topology.Runtime, kind, name string, err error) Workload {
	incident := Incident{Class: engine.Permanent, Reason: engine.FaultUnreadable, Message: err.Error(), At: time.Now()}
	w := Workload{Topology: name, Name: name, Kind: kind, State: Unknown, Fault: &Fault{Incident: incident, Count: 1}}
	if on != topology.Podman {
		w.Runtime = on
	}
	return w
}
