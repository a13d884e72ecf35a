package driver

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// The annotations of a pod template that make its pods new.
const (
	secretsAnnotation    = "mothership.secrets"    // a keyed hash of the secrets that the pod gets
	dependantsAnnotation = "mothership.dependants" // a hash of the pods that wait for a job
	restartAnnotation    = "mothership.restarted"  // when the owner last restarted it
)

// startLimit is the time that a pod has to get a node, its claims and its image.
const startLimit = 5 * time.Minute

// A draft is an object, with what its step has to know.
type draft struct {
	engine.Key
	Object kube.Object
	needs  []string
	// origin is the name of the container or the volume that it stands for, or "".
	origin string
	// Limit is how long its pods may take to be ready, or to end.
	Limit time.Duration
	// NoWait names the objects that it needs only to have started.
	NoWait []string
}

func (d *draft) id() string { return d.Kind + "/" + d.Name }

func newDraft(object kube.Object) *draft {
	return &draft{Key: engine.Key{Kind: object["kind"].(string), Name: child(object, "metadata")["name"].(string)}, Object: object}
}

// child returns the object under some keys, and makes those that are missing.
func child(object kube.Object, keys ...string) kube.Object {
	for _, key := range keys {
		if object[key] == nil {
			object[key] = kube.Object{}
		}
		object = object[key].(kube.Object)
	}
	return object
}

func (d *draft) template() kube.Object {
	if d.Kind == kube.CronJob {
		return child(d.Object, "spec", "jobTemplate", "spec", "template")
	}
	return child(d.Object, "spec", "template")
}

// A translator turns a topology into objects.
type translator struct {
	*store.State
	topology engine.Graph
	// values has the content of each secret, by its digest.
	values map[string][]byte
}

func (t translator) translate() (drafts []*draft, notes []string, err error) {
	cluster := t.Env.Settings.Kubernetes
	export, err := kube.New(t.topology, kube.Options{Exact: true, StorageClass: cluster.StorageClass, IngressClass: cluster.IngressClass})
	if err != nil {
		return nil, nil, engine.PermanentFault("refused", fmt.Errorf("topology %q cannot run on Kubernetes as it is declared: %s",
			t.Record.Name, strings.ReplaceAll(err.Error(), "\n", "; ")))
	}
	byOrigin := map[string][]*draft{}
	for i, object := range export.Objects {
		d := newDraft(object)
		drafts, byOrigin[export.Origins[i]] = append(drafts, d), append(byOrigin[export.Origins[i]], d)
	}
	if export.NeedsSecret() {
		object, _ := export.Secret(func(v topology.Value, _ bool) (string, error) { return string(t.values[v.Digest]), nil }) // reading cannot fail
		t.giveSecrets(drafts, newDraft(object))
		drafts = append(drafts, newDraft(object))
	}
	if err := t.link(byOrigin); err != nil {
		return nil, nil, err
	}
	for _, d := range drafts {
		t.mark(d)
	}
	return drafts, export.Notes, nil
}

func (t translator) mark(d *draft) {
	marks := kube.Object{OwnerAnnotation: t.Record.Name, specAnnotation: t.digest(d.Object)}
	if d.Kind == kube.Claim {
		marks = kube.Object{OwnerAnnotation: t.Record.Name, volumeAnnotation: d.origin}
	}
	child(d.Object, "metadata")["annotations"] = marks
}

// giveSecrets makes the pods that get secrets wait for the Secret, and be replaced when one of their values changes.
func (t translator) giveSecrets(drafts []*draft, secrets *draft) {
	data := child(secrets.Object, "data")
	byContainer := map[string][]any{}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		container, _, _ := strings.Cut(key, ".")
		byContainer[container] = append(byContainer[container], data[key])
	}
	for _, d := range drafts {
		if values := byContainer[d.Name]; values != nil && api.RunsPods(d.Kind) {
			child(d.template(), "metadata", "annotations")[secretsAnnotation] = t.digest(values)
			d.needs = append(d.needs, secrets.id())
		}
	}
}

func (t translator) digest(value any) string {
	text, _ := json.Marshal(value) // it is plain data
	return t.Key.Digest(string(text))
}

// mainOf picks, from the objects of one node of the topology, the object that others wait for.
func mainOf(drafts []*draft) *draft {
	return drafts[max(slices.IndexFunc(drafts, func(d *draft) bool { return api.RunsPods(d.Kind) }), 0)]
}

// link orders the objects as the topology orders its nodes.
func (t translator) link(byOrigin map[string][]*draft) error {
	nodes, _, err := t.topology.Sorted()
	if err != nil {
		return err
	}
	containers, err := topology.SpecsOf[*topology.Container](t.topology, topology.KindContainer)
	if err != nil {
		return err
	}
	for _, node := range slices.Backward(nodes) { // a job's dependants are complete before the job takes their hash
		main := mainOf(byOrigin[node.ID])
		if main.origin = node.Name; node.Kind != topology.KindContainer {
			continue
		}
		main.setWaits(containers[node.Name])
		main.needParts(byOrigin[node.ID])
		for _, id := range node.Needs {
			need := mainOf(byOrigin[id])
			main.needs = append(main.needs, need.id())
			if need.Kind == kube.Job && main.Kind != kube.CronJob {
				annotations := child(need.template(), "metadata", "annotations")
				annotations[dependantsAnnotation] = t.digest([]any{annotations[dependantsAnnotation], main.template()})
			}
		}
	}
	return nil
}

// needParts makes a container wait for its own Services, claims and policy. Its Ingress waits for the container.
func (d *draft) needParts(parts []*draft) {
	for _, part := range parts {
		if part.Kind == kube.Ingress {
			part.needs = append(part.needs, d.id())
		} else if part != d {
			d.needs = append(d.needs, part.id())
		}
	}
}

func (d *draft) setWaits(c *topology.Container) {
	d.Limit = startLimit
	if c.Job != nil {
		d.Limit += c.Job.Timeout
	} else if c.Health != nil {
		d.Limit += c.Health.Timeout * time.Duration(max(c.Replicas, 1))
	}
	for _, name := range c.NoWait {
		d.NoWait = append(d.NoWait, kube.Name(name))
	}
}
