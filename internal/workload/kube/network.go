package kube

import (
	"strings"

	"mothership/internal/workload/topology"
)

const networking = "networking.k8s.io/v1"

// memberLabel marks the pods of a network.
func memberLabel(network string) string { return "network.mothership/" + label(network) }

// network lets the members of a network reach each other. Policies add up, so a pod on two networks gets what either allows.
func (e *Export) network(name string, network topology.Network) {
	if len(network.Subnets) > 0 {
		e.lose("network %s: subnet is not carried over", name)
	}
	if network.External {
		e.note("network %s is external: apply the topologies that share it to one namespace, where they find each other by name", name)
	}
	if !e.options.Exact {
		if network.Internal {
			e.note("network %s is internal, and its containers can reach outside until you give them a NetworkPolicy", name)
		}
		return
	}
	members := Object{"matchLabels": Object{memberLabel(name): "member"}}
	peers := []Object{{"podSelector": members}}
	egress := []Object{{}}
	if network.Internal {
		e.note("network %s is internal only if the cluster enforces NetworkPolicies", name)
		egress = []Object{{"to": peers}, {"ports": []Object{{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}}}}
	}
	if network.External { // each topology that shares it has a policy of its own
		name = e.graph.Name + "-" + name
	}
	e.add(networking, Policy, "network-"+name, e.labels(), Object{
		"podSelector": members, "policyTypes": []string{"Ingress", "Egress"}, "ingress": []Object{{"from": peers}}, "egress": egress,
	})
}

// openPorts lets everyone reach the ports that a container publishes or routes.
func (p *pod) openPorts(selector Object, ports []topology.Port) {
	if !p.options.Exact || len(ports) == 0 {
		return
	}
	var open []Object
	for _, port := range ports {
		open = append(open, Object{"port": port.Container, "protocol": strings.ToUpper(port.Protocol)})
	}
	p.add(networking, Policy, "ports-"+p.name, p.labels(), Object{
		"podSelector": Object{"matchLabels": selector}, "policyTypes": []string{"Ingress"}, "ingress": []Object{{"ports": open}},
	})
}

// ingress serves a public route. An Ingress has no standard way to keep the internet out.
func (p *pod) ingress(route topology.Route) {
	switch {
	case !p.options.Exact:
		p.note("container %s: its route is not carried over, so give it an Ingress with the same limits of access", p.name)
	case !route.Public:
		p.refuse("%s: route: an Ingress cannot enforce private access: remove the route, or give it access: public", p.name)
	case route.SignIn:
		p.refuse("%s: route: an Ingress has no standard way to ask for a sign-in", p.name)
	case route.Host == "":
		p.refuse("%s: route: give it a host", p.name)
	case route.UpstreamTLS:
		p.refuse("%s: route: an Ingress has no standard way to speak HTTPS to a container: remove tls", p.name)
	case p.options.IngressClass == "":
		p.refuse("%s: route: name the cluster's ingress controller in the setting kubernetes.ingress_class", p.name)
	default:
		certificate := label(p.name) + "-tls"
		backend := Object{"service": Object{"name": label(p.name), "port": Object{"number": route.Port}}}
		p.note("%s: HTTPS needs a certificate for %s in the Secret %s", p.name, route.Host, certificate)
		p.add(networking, Ingress, p.name, p.labels(), Object{
			"ingressClassName": p.options.IngressClass, "tls": []Object{{"hosts": []string{route.Host}, "secretName": certificate}},
			"rules": []Object{{"host": route.Host, "http": Object{"paths": []Object{{"path": "/", "pathType": "Prefix", "backend": backend}}}}},
		})
	}
}
