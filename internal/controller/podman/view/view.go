// Package view joins the records with Podman's list of containers into the workloads that status, the portal and the metrics show.
package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/label"
	"mothership/internal/controller/podman/probe"
	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A View is the workloads of some topologies at one moment.
type View struct {
	Workloads observe.WorkloadList
	// Containers holds those that Podman was asked for, by name.
	Containers map[string]api.Container
}

// Read shows every topology. It asks Podman once for every container, whatever the number of topologies.
// A record that cannot be read is a workload of its own, so that it hides no other topology.
func Read(ctx context.Context, root site.Root, client *api.Client) (View, error) {
	var list []api.Container
	var asking errgroup.Group
	asking.Go(func() (err error) {
		list, err = client.Containers(ctx)
		return err
	})
	records, unreadable, err := store.Readable(root, topology.Podman)
	if err = cmp.Or(asking.Wait(), err); err != nil {
		return View{}, err
	}
	v, err := join(ctx, root, client, list, records...)
	v.Workloads = append(v.Workloads, observe.UnreadableRecords(topology.Podman, unreadable)...)
	v.sort()
	return v, err
}

// ReadOne asks only for the containers of one topology.
func ReadOne(ctx context.Context, root site.Root, client *api.Client, r *store.Record) (View, error) {
	list, err := client.Labelled(ctx, label.Topology, r.Name)
	if err != nil {
		return View{}, err
	}
	return join(ctx, root, client, list, r)
}

func join(ctx context.Context, root site.Root, client *api.Client, list []api.Container, records ...*store.Record) (View, error) {
	key, err := store.ReadKey(ctx, root, false)
	if err != nil {
		return View{}, err
	}
	volumes, err := client.Volumes(ctx)
	if err != nil {
		return View{}, err
	}
	v := View{Workloads: observe.WorkloadList{}, Containers: map[string]api.Container{}}
	for _, c := range list {
		v.Containers[c.Name()] = c
	}
	for _, r := range records {
		if err := v.add(r, key, client, volumes, isPlatform(root, r.Module)); err != nil {
			return View{}, err
		}
	}
	v.sort()
	return v, nil
}

// isPlatform goes by the module's name alone if its file cannot be read.
func isPlatform(root site.Root, name string) bool {
	if name == "" {
		return false
	}
	m, _, _ := module.Find(root, name)
	m.Name = name
	return m.IsFoundation()
}

func (v *View) sort() {
	slices.SortFunc(v.Workloads, func(a, b observe.Workload) int {
		return cmp.Or(cmp.Compare(a.Topology, b.Topology), cmp.Compare(a.Name, b.Name))
	})
}

func (v *View) add(r *store.Record, key store.Key, client *api.Client, volumes map[string]*api.Volume, platform bool) error {
	specs, err := store.Specs(r.Graph)
	if err != nil {
		return err
	}
	nodes, needs, err := r.Graph.Sorted()
	if err != nil {
		return err
	}
	down := make([]bool, len(nodes))
	for i, node := range nodes {
		state := r.FaultState(node.Kind, node.Name)
		w := observe.Workload{
			Topology: r.Name, Name: node.Name, Kind: node.Kind, Module: r.Module, Platform: platform, Paused: r.Paused, Stopped: r.Stopped,
			State: observe.Missing, Fault: state.Fault, History: state.History, Alarm: state.Alarm(nil), Output: state.Output,
		}
		spec := specs[node.Name]
		if node.Kind != topology.KindContainer {
			_, known := r.Volumes[node.Name]
			if vanished := node.Kind == topology.KindVolume && known && volumes[node.Name] == nil; vanished && !state.Down {
				w.Alarm = 1
				w.Fault = &observe.Fault{Count: 1, Incident: observe.Incident{
					Class: engine.Permanent, Reason: driver.VolumeMissing, Message: driver.Vanished(r, node.Name), At: time.Now(),
				}}
			} else if !state.Down {
				continue
			}
		} else {
			w.Image, w.Labels, w.Published = spec.Image, spec.Labels, published(client, spec)
			w.Alarm = state.Alarm(spec.NoticeAt)
			if c, exists := v.Containers[node.Name]; exists && label.ContainerOwner(key, c) == r.Name {
				w.State = c.State
			}
			if spec.Job != nil {
				describeJob(&w, r, spec)
			}
		}
		switch {
		case w.State == observe.Running && state.Is(observe.Unhealthy):
			w.State = observe.Unhealthy
		case !w.AsDeclared() && r.Stopped == nil && slices.ContainsFunc(needs[i], func(need int) bool { return down[need] }):
			w.State = observe.Blocked
			for _, need := range slices.DeleteFunc(slices.Clone(needs[i]), func(need int) bool { return !down[need] }) {
				w.WaitsFor = append(w.WaitsFor, nodes[need].Kind+" "+nodes[need].Name)
			}
		}
		if w.Alarm > 0 && r.Module == "" {
			w.File = r.Graph.Labels[topology.LabelFile]
		}
		down[i], v.Workloads = !w.AsDeclared(), append(v.Workloads, w)
	}
	return nil
}

func published(client *api.Client, spec *topology.Container) map[uint16]string {
	endpoints := map[uint16]string{}
	for _, port := range spec.Ports {
		if endpoint := probe.Published(client, spec, port.Container); endpoint != "" {
			endpoints[port.Container] = endpoint
		}
	}
	return endpoints
}
