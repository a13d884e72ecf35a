// Package kube writes a compiled topology as Kubernetes objects. docs/kubernetes.md says how.
//
// Each field of a container is cleared as it is carried over, and whatever is left is reported, or with Exact refused.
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
	// Exact is for objects that we apply ourselves. It adds NetworkPolicies and Ingresses, and refuses what would not work as declared.
	Exact                      bool
	StorageClass, IngressClass string
}

// DefaultStorage is the size of a claim.
const DefaultStorage = "10Gi"

// The kinds of object.
const (
	Claim      = "PersistentVolumeClaim"
	Secret     = "Secret"
	Policy     = "NetworkPolicy"
	Service    = "Service"
	Deployment = "Deployment"
	Job        = "Job"
	CronJob    = "CronJob"
	Ingress    = "Ingress"
)

// NameLabel selects the pods of one container.
const NameLabel = "app.kubernetes.io/name"

// An Export is a topology as Kubernetes objects. It holds no secret's content.
type Export struct {
	Objects []Object `json:"objects"`
	// Notes tell what is not carried over, or works differently there.
	Notes []string `json:"notes"`

	options  Options
	graph    engine.Graph
	routes   map[string]topology.Route
	secrets  map[string]secretUse // by key
	names    map[string]string    // what each "kind name" stands for
	problems []error
	// node is the id of the topology's node that is being written, and Origins has that id for each of Objects.
	node    string
	Origins []string `json:"-"`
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
	e := &Export{options: options, graph: g, routes: topology.RoutesOf(g), secrets: map[string]secretUse{}, names: map[string]string{}}
	if !options.Exact {
		e.note("Kubernetes starts all containers at once and lets each reach all others; the data of volumes is not copied")
	}
	for _, kind := range []string{topology.KindNetwork, topology.KindVolume, topology.KindContainer} {
		for _, node := range g.Nodes {
			e.node = node.ID
			switch {
			case node.Kind != kind:
			case kind == topology.KindNetwork:
				e.network(node.Name, networks[node.Name])
			case kind == topology.KindVolume:
				e.volume(node.Name, volumes[node.Name])
			default:
				e.workload(node, containers[node.Name])
			}
		}
	}
	return e, errors.Join(e.problems...)
}

// lose reports something that does not work as declared.
func (e *Export) lose(format string, args ...any) {
	if e.options.Exact {
		e.refuse(format, args...)
	} else {
		e.note(format, args...)
	}
}

func (e *Export) refuse(format string, args ...any) {
	e.problems = append(e.problems, fmt.Errorf(format, args...))
}

func (e *Export) volume(name string, volume topology.Volume) {
	e.claim(name)
	if volume.Driver != "local" || len(volume.Options) > 0 {
		e.lose("volume %s: its driver and options are not carried over", name)
	}
}

func (e *Export) note(format string, args ...any) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

var notInLabel = regexp.MustCompile(`[^a-z0-9-]+`)

// Name is the name of the objects for a container or a volume.
func Name(name string) string { return label(name) }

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
	} else if label(name) != name && kind == Service && (!e.options.Exact || label(name) != strings.ToLower(name)) {
		e.lose("%s is the %s there: change what refers to it", name, key)
	}
	e.names[key] = name
	e.Origins = append(e.Origins, e.node)
	e.Objects = append(e.Objects, Object{"apiVersion": version, "kind": kind, "metadata": Object{"name": label(name), "labels": labels}, "spec": spec})
}

func (e *Export) claim(name string) {
	e.add("v1", Claim, name, e.labels(), ClaimSpec(cmp.Or(e.options.Storage, DefaultStorage), e.options.StorageClass))
}

// ClaimSpec asks for storage of a size. With "" as its class, the cluster takes its default.
func ClaimSpec(size, class string) Object {
	spec := Object{"accessModes": []string{"ReadWriteOnce"}, "resources": Object{"requests": Object{"storage": size}}}
	set(spec, "storageClassName", class)
	return spec
}

// SecretName names the Secret of a topology.
func SecretName(topology string) string { return label(topology) + "-secrets" }

func (e *Export) secretName() string { return SecretName(e.graph.Name) }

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
	return Object{"apiVersion": "v1", "kind": Secret, "metadata": Object{"name": e.secretName(), "labels": e.labels()}, "data": data}, nil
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
