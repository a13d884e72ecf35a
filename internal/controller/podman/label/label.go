// Package label has the labels that record an object in Podman as ours.
package label

import (
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// The labels that record an object as ours.
const (
	Site     = topology.OwnLabelPrefix + "site"
	Topology = topology.OwnLabelPrefix + "topology"
	// Name is a container's name in its topology, and Spec has a keyed hash of each field of its definition.
	Name = topology.OwnLabelPrefix + "name"
	Spec = topology.OwnLabelPrefix + "spec"
	// Snapshots names, on the volume of a topology's copies, that topology. No plan and no purge takes that volume for its own.
	Snapshots = topology.OwnLabelPrefix + "snapshots"
	// Trial names, on each part of a trial copy, the site. No topology takes such a part for its own.
	Trial = topology.OwnLabelPrefix + "trial"
	// Addresses has the addresses that a container was made with.
	Addresses = topology.OwnLabelPrefix + "addresses"
	// NetworkOf is the id of the container whose network stack a container shares.
	NetworkOf = topology.OwnLabelPrefix + "network-of"
	// External names the site on a network that was made as external. Any topology may use it, and none removes it.
	External = topology.OwnLabelPrefix + "external"
	// Serial is the journal's serial when the container was made.
	Serial = topology.OwnLabelPrefix + "serial"
)

// While a container is replaced, the old and the new one bear its name with one of these and a few characters after it.
const (
	Outgoing = "--old-"
	Incoming = "--new-"
)

// Of marks an object as a topology's.
func Of(k store.Key, name string) map[string]string {
	return map[string]string{Site: k.Digest("site"), Topology: name}
}

// Owner returns the topology that an object with these labels belongs to, or "".
func Owner(k store.Key, labels map[string]string) string {
	if labels[Site] == "" || labels[Site] != k.Digest("site") {
		return ""
	}
	return labels[Topology]
}

// ContainerOwner is Owner for a container. One under another name is somebody's copy, which inherited the labels.
func ContainerOwner(k store.Key, c api.Container) string {
	suffix, named := strings.CutPrefix(c.Name(), c.Labels[Name])
	if named && (suffix == "" || strings.HasPrefix(suffix, Outgoing) || strings.HasPrefix(suffix, Incoming)) {
		return Owner(k, c.Labels)
	}
	return ""
}
