// Package topology compiles a topology's YAML into a graph for a runtime's controller. docs/topologies.md is the format.
//
// All mistakes in a file are reported in one pass, each with its line. Nothing in a file is ignored.
package topology

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"mothership/internal/engine"
)

// The kinds of node in a compiled graph.
const (
	KindNetwork   = "network"
	KindVolume    = "volume"
	KindContainer = "container"
)

// Labels of a compiled graph.
const (
	LabelNamespace = "namespace"
	LabelFile      = "file"
)

// Options are what container-manager asks of a runtime's controller beyond the graph.
type Options struct {
	// Pull also takes images whose tag has moved.
	Pull bool `json:"pull,omitempty"`
	// Settle is how long a replaced container must stay up.
	Settle time.Duration `json:"settle,omitempty"`
	Consent
	// NoSnapshot goes without the snapshot, so that a failure brings no data back.
	NoSnapshot bool `json:"noSnapshot,omitempty"`
	// Replace lets the file replace a topology of the same name that another file declared.
	Replace bool `json:"replace,omitempty"`
}

// Consent is what the owner has said about a path whose data would be left behind.
type Consent struct {
	// CarryData copies the data into the new volume.
	CarryData bool `json:"carryData,omitempty"`
	// StartEmpty starts without the data, also where a volume has vanished.
	StartEmpty bool `json:"startEmpty,omitempty"`
}

// A Network is the spec of a node of KindNetwork.
type Network struct {
	Internal bool           `json:"internal,omitempty"`
	Subnets  []netip.Prefix `json:"subnets,omitempty"`
	// External networks belong to no topology, and are never removed.
	External bool `json:"external,omitempty"`
	// Isolated networks lead to no other network of Podman's.
	Isolated bool `json:"isolated,omitempty"`
}

// A Volume is the spec of a node of KindVolume.
type Volume struct {
	Driver  string            `json:"driver"`
	Options map[string]string `json:"options,omitempty"`
}

// A Container is the spec of a node of KindContainer.
type Container struct {
	Definition
	Image string `json:"image"`
	// ImageID pins the image, once the controller has applied it.
	ImageID   string  `json:"imageId,omitempty"`
	FollowTag bool    `json:"followTag,omitempty"`
	Health    *Health `json:"health,omitempty"`
	// Postgres marks a database, whose data directory is always on a volume.
	Postgres bool `json:"postgres,omitempty"`
	// NoticeAt lists the numbers of failures in a row at which the owner is told, if not three.
	NoticeAt []int `json:"noticeAt,omitempty"`
	// Job is set if the container runs to its end.
	Job *Job `json:"job,omitempty"`
	// Replicas is the number of copies that run on Kubernetes, if that is more than one.
	Replicas int `json:"replicas,omitempty"`
	// NoWait names the containers that it needs only to have started.
	NoWait []string `json:"noWait,omitempty"`
	// RestartWith names the containers whose replacement or healing restarts this one.
	RestartWith []string `json:"restartWith,omitempty"`
}

// A Definition holds what a container has to be replaced for. Each field is hashed by its JSON name,
// so a name must never change, and a default must be the zero value and left out.
type Definition struct {
	Command     []string          `json:"command,omitempty"`
	User        string            `json:"user,omitempty"`
	Memory      int64             `json:"memory,omitempty"`
	CPUs        float64           `json:"cpus,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	ReadOnly    bool              `json:"readOnly,omitempty"`
	CapAdd      []string          `json:"capAdd,omitempty"`
	CapDrop     []string          `json:"capDrop,omitempty"`
	StopTimeout *uint             `json:"stopTimeout,omitempty"` // in seconds; nil is DefaultStopTimeout
	Env         map[string]Value  `json:"env,omitempty"`
	Files       map[string]Value  `json:"files,omitempty"`
	Ports       []Port            `json:"ports,omitempty"`
	Mounts      []Mount           `json:"mounts,omitempty"`
	DataVolume  string            `json:"dataVolume,omitempty"`
	Networks    []string          `json:"networks,omitempty"`
	// HealthCommand is here, and not in Health, since Podman keeps it in the container.
	HealthCommand []string `json:"healthCommand,omitempty"`
	// ImageHealth takes the command from the image's own HEALTHCHECK.
	ImageHealth bool `json:"health.image,omitempty"`
	// LogSize caps the log, in bytes. Zero is DefaultLogSize.
	LogSize int64 `json:"logs.maxSize,omitempty"`

	// Binds and Tmpfs go by the path in the container. Tmpfs holds mount options.
	Binds map[string]Bind     `json:"bindMounts,omitempty"`
	Tmpfs map[string][]string `json:"tmpfs,omitempty"`

	Entrypoint []string          `json:"entrypoint,omitempty"` // one empty word is none
	WorkingDir string            `json:"workingDir,omitempty"`
	Init       bool              `json:"init,omitempty"`
	StopSignal syscall.Signal    `json:"stopSignal,omitempty"`
	GroupAdd   []string          `json:"groupAdd,omitempty"`
	ShmSize    int64             `json:"shmSize,omitempty"`
	PidsLimit  int64             `json:"pidsLimit,omitempty"`
	Ulimits    map[string]Ulimit `json:"ulimits,omitempty"`
	Sysctls    map[string]string `json:"sysctls,omitempty"`
	Privileged bool              `json:"privileged,omitempty"`
	Devices    []string          `json:"devices,omitempty"`

	NoNewPrivileges bool     `json:"securityOpt.no-new-privileges,omitempty"`
	Seccomp         string   `json:"securityOpt.seccomp,omitempty"`
	AppArmor        string   `json:"securityOpt.apparmor,omitempty"`
	SELinux         []string `json:"securityOpt.label,omitempty"`
	Unmasked        bool     `json:"securityOpt.systempaths,omitempty"`

	Aliases     []string          `json:"aliases,omitempty"`
	Hostname    string            `json:"hostname,omitempty"`
	DNS         []string          `json:"dns,omitempty"`
	ExtraHosts  map[string]string `json:"extraHosts,omitempty"`
	NetworkMode string            `json:"networkMode,omitempty"`
	// Addresses are the fixed addresses, by network.
	Addresses map[string][]netip.Addr `json:"address,omitempty"`
}

// The network modes of a container that joins no network of the topology.
const (
	HostNetwork = "host"
	NoNetwork   = "none"
)

// HostGateway stands for the host's address in ExtraHosts.
const HostGateway = "host-gateway"

// A Bind mounts a folder or a file of the host.
type Bind struct {
	Source  string   `json:"source"`
	Options []string `json:"options,omitempty"`
}

// ReadOnly reports whether the container cannot write there.
func (b Bind) ReadOnly() bool { return slices.Contains(b.Options, "ro") }

// A Ulimit of -1 is no limit.
type Ulimit struct {
	Soft int64 `json:"soft"`
	Hard int64 `json:"hard"`
}

// DefaultStopTimeout is how many seconds a container gets to stop before it is killed.
const DefaultStopTimeout = 10

// DefaultLogSize caps the log of a container that names no cap.
const DefaultLogSize = 50 << 20

// A Value is plain text, or content that travels as a Podman secret.
type Value struct {
	Text     string `json:"text,omitempty"` // that of a secret may have Parts
	File     string `json:"file,omitempty"` // absolute
	Generate string `json:"generate,omitempty"`
	Secret   bool   `json:"secret,omitempty"`
	// Digest is a keyed hash, which stands for the content once the controller has read it.
	Digest string `json:"digest,omitempty"`
}

// A Port of a container is published on the host.
type Port struct {
	Container uint16 `json:"container"`
	Protocol  string `json:"protocol"`
	Address   string `json:"address,omitempty"` // "" is every address
	Host      uint16 `json:"host"`
}

// Clashes reports whether the two cannot be published at once.
func (p Port) Clashes(other Port) bool {
	everywhere := func(address string) bool { return address == "" || net.ParseIP(address).IsUnspecified() }
	return p.Host == other.Host && p.Protocol == other.Protocol && (p.Address == other.Address || everywhere(p.Address) || everywhere(other.Address))
}

// HostSide names the port on the host.
func (p Port) HostSide() string {
	if p.Address == "" {
		return fmt.Sprintf("%d/%s", p.Host, p.Protocol)
	}
	return net.JoinHostPort(p.Address, fmt.Sprint(p.Host)) + "/" + p.Protocol
}

// A Mount puts a volume at a path.
type Mount struct {
	Volume   string `json:"volume"`
	Path     string `json:"path"`
	ReadOnly bool   `json:"readOnly,omitempty"`
}

// ProbeLimit bounds one probe.
const ProbeLimit = 10 * time.Second

// Health says how to tell that a container is ready: by HealthCommand or ImageHealth, else by connecting to Port.
type Health struct {
	Port uint16 `json:"port,omitempty"`
	// Path, if there is one, is asked for over HTTP.
	Path string `json:"path,omitempty"`
	// Timeout is how long it may take to become ready.
	Timeout time.Duration `json:"timeout"`
}

// HasHealthCommand reports whether the container is probed by a command inside it.
func (d Definition) HasHealthCommand() bool { return d.HealthCommand != nil || d.ImageHealth }

// Fields returns those that are set, by their JSON names.
func (d Definition) Fields() (fields map[string]json.RawMessage) {
	text, _ := json.Marshal(d) // it is plain data
	_ = json.Unmarshal(text, &fields)
	return fields
}

// Volumes lists the declared volumes that a container mounts.
func (d Definition) Volumes() (names []string) {
	for _, mount := range d.Mounts {
		names = append(names, mount.Volume)
	}
	if d.DataVolume != "" {
		names = append(names, d.DataVolume)
	}
	return names
}

// SpecsOf decodes the nodes of one kind, by name.
func SpecsOf[S any](g engine.Graph, kind string) (map[string]S, error) {
	specs := map[string]S{}
	for _, node := range g.Nodes {
		if node.Kind != kind {
			continue
		}
		var spec S
		if len(node.Spec) > 0 || kind != KindNetwork { // a topology's default network has none
			if err := node.Decode(&spec); err != nil {
				return nil, err
			}
		}
		specs[node.Name] = spec
	}
	return specs, nil
}

// EditContainers returns a graph in which edit has changed each container's spec.
func EditContainers(g engine.Graph, edit func(name string, spec *Container)) (engine.Graph, error) {
	specs, err := SpecsOf[*Container](g, KindContainer)
	if err != nil {
		return g, err
	}
	for name, spec := range specs {
		edit(name, spec)
	}
	return WithContainers(g, specs)
}

// WithContainers returns a graph with the given specs for its containers.
func WithContainers(g engine.Graph, specs map[string]*Container) (_ engine.Graph, err error) {
	g.Nodes = slices.Clone(g.Nodes)
	for i, node := range g.Nodes {
		if node.Kind != KindContainer {
			continue
		}
		if g.Nodes[i].Spec, err = json.Marshal(specs[node.Name]); err != nil {
			return g, err
		}
	}
	return g, nil
}
