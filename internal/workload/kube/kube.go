// Package kube writes a compiled topology as Kubernetes objects. docs/kubernetes.md says how.
//
// Each field of a container is cleared as it is carried over, and whatever is left is reported.
package kube

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// An Object is a Kubernetes object, or a part of one.
type Object = map[string]any

// Options steer an export.
type Options struct {
	// Addon is the key in the addon labels, and Storage the size of each claim.
	Addon, Storage string
	// IDs gives the number of each user and group that a container names.
	IDs map[string]string
}

// An Export is a topology as Kubernetes objects. It holds no secret's content.
type Export struct {
	Objects []Object `json:"objects"`
	// Notes tell what is not carried over, or works differently there.
	Notes []string `json:"notes"`

	options  Options
	graph    engine.Graph
	secrets  map[string]secretUse // by key
	names    map[string]string    // what each "kind name" stands for
	problems []error
}

type secretUse struct {
	topology.Value
	wholeFile bool
}

// New exports a graph.
func New(g engine.Graph, options Options) (*Export, error) {
	containers, err1 := topology.SpecsOf[*topology.Container](g, topology.KindContainer)
	volumes, err2 := topology.SpecsOf[topology.Volume](g, topology.KindVolume)
	networks, err3 := topology.SpecsOf[topology.Network](g, topology.KindNetwork)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	options.Addon = label(cmp.Or(options.Addon, g.Name))
	e := &Export{options: options, graph: g, secrets: map[string]secretUse{}, names: map[string]string{}}
	e.note("Kubernetes starts all containers at once and lets each reach all others; the data of volumes is not copied")
	for _, name := range slices.Sorted(maps.Keys(networks)) {
		if networks[name].Internal {
			e.note("network %s is internal, and its containers can reach outside until you give them a NetworkPolicy", name)
		}
		if len(networks[name].Subnets) > 0 {
			e.note("network %s: subnet is not carried over", name)
		}
		if networks[name].External {
			e.note("network %s is external: apply the topologies that share it to one namespace, where they find each other by name", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(volumes)) {
		if e.claim(name); volumes[name].Driver != "local" || len(volumes[name].Options) > 0 {
			e.note("volume %s: its driver and options are not carried over", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(topology.RoutesOf(g))) {
		e.note("container %s: its route is not carried over, so give it an Ingress with the same limits of access", name)
	}
	for _, node := range g.Nodes {
		if node.Kind == topology.KindContainer {
			e.workload(node, containers[node.Name])
		}
	}
	return e, errors.Join(e.problems...)
}

func (e *Export) note(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

var notInLabel = regexp.MustCompile(`[^a-z0-9-]+`)

// label is a name as Kubernetes takes it.
func label(name string) string {
	name = notInLabel.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), 63)], "-")
}

func (e *Export) labels() Object {
	return Object{"zaentrum.io/addon": e.options.Addon, "app.kubernetes.io/part-of": label(e.graph.Labels[topology.LabelNamespace] + "-addons")}
}

// add appends an object for something of the topology that has the name.
func (e *Export) add(version, kind, name string, labels, spec Object) {
	key := kind + " " + label(name)
	if other, taken := e.names[key]; taken {
		e.problems = append(e.problems, fmt.Errorf("%q and %q would both be the %s: rename one", other, name, key))
	} else if label(name) != name && kind == "Service" {
		e.note("%s is the %s there: change what refers to it", name, key)
	}
	e.names[key] = name
	e.Objects = append(e.Objects, Object{"apiVersion": version, "kind": kind, "metadata": Object{"name": label(name), "labels": labels}, "spec": spec})
}

func (e *Export) claim(name string) {
	e.add("v1", "PersistentVolumeClaim", name, e.labels(), Object{
		"accessModes": []string{"ReadWriteOnce"}, "resources": Object{"requests": Object{"storage": e.options.Storage}},
	})
}

func (e *Export) secretName() string { return label(e.graph.Name) + "-secrets" }

var notInKey = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// secretKey gives a value its place in the topology's Secret.
func (e *Export) secretKey(container, name string, use secretUse) string {
	key := label(container) + "." + strings.Trim(notInKey.ReplaceAllString(name, "-"), "-")
	for _, taken := e.secrets[key]; taken; _, taken = e.secrets[key] {
		key += "-"
	}
	e.secrets[key] = use
	return key
}

// NeedsSecret reports whether the objects refer to the Secret.
func (e *Export) NeedsSecret() bool { return len(e.secrets) > 0 }

// Secret is the object that holds every secret, each of which it gets from read.
func (e *Export) Secret(read func(v topology.Value, wholeFile bool) (string, error)) (Object, error) {
	data := Object{}
	for _, key := range slices.Sorted(maps.Keys(e.secrets)) {
		content, err := read(e.secrets[key].Value, e.secrets[key].wholeFile)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(content))
	}
	return Object{"apiVersion": "v1", "kind": "Secret", "metadata": Object{"name": e.secretName(), "labels": e.labels()}, "data": data}, nil
}

// Encode writes objects as YAML documents.
func Encode(objects ...Object) ([]byte, error) {
	var text bytes.Buffer
	for _, object := range objects {
		text.WriteString("---\n")
		encoder := yaml.NewEncoder(&text) // one that is used again keeps all that it has written
		encoder.SetIndent(2)
		if err := encoder.Encode(object); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}
