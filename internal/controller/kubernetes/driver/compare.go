package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/engine"
	"mothership/internal/workload/kube"
)

// compare asks the server only about an object that seems to differ.
func (d *Driver) compare(ctx context.Context, wanted *draft) (engine.Diff, error) {
	live, kind := d.Live[wanted.Key], wanted.Kind
	switch {
	case kind == kube.Claim:
		return d.compareClaim(wanted, live), nil
	case kind == kube.Job:
		return d.compareJob(wanted, live), nil
	case live == nil:
		return engine.Missing(kind), nil
	case live.DeletionTimestamp != nil:
		return replacement(engine.Interrupts, "this %s is being deleted", kind), nil
	case kind == kube.Service && isHeadless(live) != (child(wanted.Object, "spec")["clusterIP"] != nil):
		return replacement(engine.Interrupts, "Service: only replicas have an address of their own"), nil
	case d.restarts(wanted):
		return engine.UpdateFor(engine.Describe(engine.Interrupts, "restart")), nil
	}
	body, _ := json.Marshal(wanted.Object) // it is plain data
	if holds(api.As[kube.Object](live.Raw), api.As[kube.Object](body)) {
		return engine.Diff{}, nil
	}
	next, err := d.client.Apply(ctx, wanted.Key, wanted.Object, api.ApplyOptions{Force: d.Adopt, DryRun: true})
	switch fault := engine.FaultOf(err); {
	case err == nil:
		return engine.UpdateFor(changesBetween(live, next)...), nil
	case fault.Reason == engine.FaultForeign:
		return engine.Alarm(fault.Reason, "%s: another manager owns a field; take it back with --adopt (%s)", kind, err), nil
	case fault.Class == engine.Permanent:
		return engine.Alarm(fault.Reason, "%s", err), nil
	}
	return engine.Diff{}, err
}

func isHeadless(service *api.Object) bool {
	return api.As[corev1.Service](service.Raw).Spec.ClusterIP == corev1.ClusterIPNone
}

func (d *Driver) restarts(wanted *draft) bool {
	return wanted.Kind == kube.Deployment && slices.Contains(d.Restart, wanted.origin)
}

func replacement(effect engine.Effect, format string, args ...any) engine.Diff {
	return engine.Diff{Action: engine.Replace, Changes: []engine.Change{engine.Describe(effect, format, args...)}}
}

// VolumeMissing is the reason of the fault of a claim that held data, and is gone.
const VolumeMissing = "volume-missing"

// compareClaim never changes a claim: its size and class are the owner's to change.
func (d *Driver) compareClaim(wanted *draft, live *api.Object) engine.Diff {
	_, known := d.state.Record.Volumes[wanted.origin]
	switch {
	case live == nil && known && !d.StartEmpty && !slices.Contains(d.Refill, wanted.origin):
		return engine.Alarm(VolumeMissing, "this claim held data, and has vanished: restore a backup, or do without its data with --start-empty")
	case live == nil:
		return engine.Missing(kube.Claim)
	case live.DeletionTimestamp != nil:
		return engine.Alarm(VolumeMissing, "someone has deleted this claim, and its data goes when its pods stop: copy the data now, with exec")
	}
	return engine.Diff{}
}

// compareJob goes by the record, since the Job of a release that was rolled back stays with its output. A Job cannot be changed, only replaced.
func (d *Driver) compareJob(wanted *draft, live *api.Object) engine.Diff {
	switch {
	case !d.RunsJobs || d.state.Record.Containers[wanted.origin].ID == wanted.hash():
		return engine.Diff{}
	case live == nil:
		return engine.Missing(kube.Job)
	}
	return replacement(engine.Harmless, "the job has not finished since it, or a container that waits for it, was changed")
}

func (d *draft) hash() string {
	return child(d.Object, "metadata", "annotations")[specAnnotation].(string)
}

// holds reports whether a live value has all of a desired one. A false answer only means that the server has to be asked.
func holds(live, desired any) bool {
	switch desired := desired.(type) {
	case kube.Object:
		fields, _ := live.(kube.Object)
		for key, value := range desired {
			if key != "apiVersion" && key != "kind" && !holds(fields[key], value) { // the items of a list lack these two
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, desired, holds)
	}
	return live == desired || live == nil && desired == "" || sameQuantity(live, desired)
}

// sameQuantity knows that the server writes 1000m as 1, and the number 2000000000 as 2G.
func sameQuantity(live, desired any) bool {
	text, isText := live.(string)
	if number, isNumber := desired.(float64); isNumber {
		desired = fmt.Sprintf("%.0f", number)
	} else if !strings.HasSuffix(fmt.Sprint(desired), "000m") {
		return false
	}
	wanted, err := resource.ParseQuantity(fmt.Sprint(desired))
	return isText && err == nil && wanted.String() == text
}

// changesBetween lists the fields in which an object differs from what the server would make of it.
func changesBetween(live, next *api.Object) (changes []engine.Change) {
	from, to := api.As[kube.Object](live.Raw), api.As[kube.Object](next.Raw)
	walk("labels", child(from, "metadata")["labels"], child(to, "metadata")["labels"], &changes)
	walk("", from["spec"], to["spec"], &changes)
	walk("", from["data"], to["data"], &changes)
	if changes == nil && live.Annotations[specAnnotation] != next.Annotations[specAnnotation] {
		changes = append(changes, engine.Describe(engine.Harmless, "its record changes"))
	}
	for i, change := range changes {
		changes[i].Part = live.Kind
		if live.Kind == kube.Deployment && strings.HasPrefix(change.Field, podPath) {
			changes[i].Effect = engine.Interrupts
		}
		changes[i].Field = shortField.Replace(change.Field)
	}
	return changes
}

const podPath = "template."

var shortField = strings.NewReplacer(podPath+"spec.containers.", "", podPath+"metadata.annotations.mothership.", "", podPath+"spec.", "", podPath, "")

// walk shows the values of only a few fields, since others may hold secrets.
func walk(path string, from, to any, changes *[]engine.Change) {
	if reflect.DeepEqual(from, to) {
		return
	}
	before, after := fieldsOf(from), fieldsOf(to)
	change := engine.Change{Op: engine.OpChanged, Effect: engine.Harmless, Field: path}
	switch {
	case before != nil && after != nil:
		keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			walk(strings.TrimPrefix(path+"."+key, "."), before[key], after[key], changes)
		}
		return
	case from == nil:
		change.Op = engine.OpAdded
	case to == nil:
		change.Op = engine.OpRemoved
	case path == "replicas" || strings.HasSuffix(path, ".image") && strings.HasPrefix(path, podPath+"spec.containers."):
		change = engine.Set(engine.Harmless, path, from, to)
	}
	*changes = append(*changes, change)
}

// fieldsOf returns an object's fields, or a list's items by their names. It returns nil for anything else.
func fieldsOf(value any) kube.Object {
	items, isList := value.([]any)
	if !isList {
		fields, _ := value.(kube.Object)
		return fields
	}
	named := kube.Object{}
	for _, item := range items {
		name, _ := fieldsOf(item)["name"].(string)
		if name == "" || named[name] != nil {
			return nil
		}
		named[name] = item
	}
	return named
}
