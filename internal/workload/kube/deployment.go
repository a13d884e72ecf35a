package kube

import "mothership/internal/workload/carry"

const (
	// settleSeconds is how long a container without a health check must stay up to count as ready.
	settleSeconds = 3
	// drainSeconds lets every node stop sending requests to a replica, before that replica is stopped.
	drainSeconds = 5
)

// deployment adds the Deployment of a container that keeps running, and a Service for each of its names.
func (p *pod) deployment(labels, selector, metadata Object, servicePorts []Object) {
	c := p.left
	// Recreate, so that two never write to one volume.
	spec := Object{
		"replicas": max(c.Replicas, 1), "strategy": Object{"type": "Recreate"}, "selector": Object{"matchLabels": selector},
		"template": Object{"metadata": metadata, "spec": p.spec},
	}
	if c.Replicas > 1 {
		spec["strategy"] = Object{"type": "RollingUpdate", "rollingUpdate": Object{"maxUnavailable": 0, "maxSurge": 1}}
		p.container["lifecycle"] = Object{"preStop": Object{"sleep": Object{"seconds": drainSeconds}}}
		p.spec["topologySpreadConstraints"] = []Object{{
			"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway",
			"labelSelector": Object{"matchLabels": selector}, "matchLabelKeys": []string{"pod-template-hash"},
		}}
	}
	if p.options.Exact && c.Health == nil {
		spec["minReadySeconds"] = settleSeconds
	}
	p.add("apps/v1", Deployment, p.name, labels, spec)
	for _, name := range append([]string{p.name}, carry.Take(&c.Aliases)...) {
		service := Object{"selector": selector}
		set(service, "ports", servicePorts)
		// Without an address of its own, the name leads to every port, as on a Podman network. Replicas need one address that stays.
		if c.Replicas <= 1 {
			service["clusterIP"] = "None"
		}
		if name == p.name || label(name) != label(p.name) {
			p.add("v1", Service, name, labels, service)
		}
	}
}
