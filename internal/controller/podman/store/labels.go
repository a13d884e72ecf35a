package store

import (
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/workload/topology"
)

// The labels that record an object as ours.
const (
	LabelSite     = topology.OwnLabelPrefix + "site"
	LabelTopology = topology.OwnLabelPrefix + "topology"
	// LabelName is a container's name in its topology, and LabelSpec has a keyed hash of each field of its definition.
	LabelName = topology.OwnLabelPrefix + "name"
	LabelSpec = topology.OwnLabelPrefix + "spec"
	// LabelSnapshots names, on the volume of a topology's copies, that topology. No plan and no purge takes that volume for its own.
	LabelSnapshots = topology.OwnLabelPrefix + "snapshots"
	// LabelTrial names, on each part of a trial copy, the site. No topology takes such a part for its own.
	LabelTrial = topology.OwnLabelPrefix + "trial"
	// LabelAddresses has the addresses that a container was made with.
	LabelAddresses = topology.OwnLabelPrefix + "addresses"
	// LabelNetworkOf is the id of the container whose network stack a container shares.
	LabelNetworkOf = topology.OwnLabelPrefix + "network-of"
	// LabelExternal names the site on a network that was made as external. Any topology may use it, and none removes it.
	LabelExternal = topology.OwnLabelPrefix + "external"
	// LabelSerial is the journal's serial when the container was made.
	LabelSerial = topology.OwnLabelPrefix + "serial"
)

// While a container is replaced, the old and the new one bear its name with one of these and a few characters after it.
const (
	Outgoing = "--old-"
	Incoming = "--new-"
)

// Labels marks an object as a topology's.
func (k Key) Labels(topology string) map[string]string {
	return map[string]string{LabelSite: k.Digest("site"), LabelTopology: topology}
}

// Owner returns the topology that an object with these labels belongs to, or "".
func (k Key) Owner(labels map[string]string) string {
	if labels[LabelSite] == "" || labels[LabelSite] != k.Digest("site") {
		return ""
	}
	return labels[LabelTopology]
}

// ContainerOwner is Owner for a container. One under another name is somebody's copy, which inherited the labels.
func (k Key) ContainerOwner(c api.Container) string {
	suffix, named := strings.CutPrefix(c.Name(), c.Labels[LabelName])
	if named && (suffix == "" || strings.HasPrefix(suffix, Outgoing) || strings.HasPrefix(suffix, Incoming)) {
		return k.Owner(c.Labels)
	}
	return ""
}
