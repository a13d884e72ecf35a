package kube

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/workload/carry"
	"mothership/internal/workload/topology"
)

// A pod is one container on its way into a Deployment.
type pod struct {
	*Export
	name string
	// left is what has not been carried over yet.
	left            *topology.Container
	spec, container Object
	volumes, mounts []Object
	// expands matches what Kubernetes would replace in a command or a variable.
	expands *regexp.Regexp
}

// set leaves out what is empty.
func set(object Object, key string, value any) {
	if !carry.Empty(reflect.ValueOf(value)) {
		object[key] = value
	}
}

func (e *Export) workload(node engine.Node, c *topology.Container) {
	p := &pod{Export: e, name: node.Name, left: c, container: Object{"name": label(node.Name), "image": c.Image}}
	// A container here gets no token for the cluster and no variables for its neighbours, as it had none before.
	p.spec = Object{"containers": []Object{p.container}, "automountServiceAccountToken": false, "enableServiceLinks": false}
	if e.options.Exact { // a pod that is started again must not take a tag that has moved, without a snapshot
		p.container["image"], p.container["imagePullPolicy"] = cmp.Or(c.ImageID, c.Image), "IfNotPresent"
	}
	if e.options.Exact && c.ImageHealth { // every Compose service without a check of its own asks for this
		e.note("%s: Kubernetes runs no health check of an image, so it counts as ready once it has stayed up", node.Name)
		c.ImageHealth, c.Health = false, nil
	}
	hasData := len(c.Volumes()) > 0
	route, isRouted := e.routes[node.Name]
	open, networks := slices.Clone(c.Ports), c.Networks
	if isRouted && e.options.Exact {
		open = append(open, topology.Port{Container: route.Port, Protocol: "tcp"})
		c.Health = cmp.Or(c.Health, route.Probe(c))
	}
	p.storage()
	p.process()
	p.confinement()
	servicePorts := p.addresses(open)
	p.probe()
	set(p.spec, "volumes", p.volumes)
	set(p.container, "volumeMounts", p.mounts)

	selector := Object{NameLabel: label(node.Name)}
	labels, annotations := e.labels(), Object{}
	labels["zaentrum.io/component"] = label(node.ID)
	for key, text := range carry.Take(&c.Labels) { // most others, such as a proxy's rules, are no valid labels there
		if strings.HasPrefix(key, "zaentrum.io/") || strings.HasPrefix(key, "app.kubernetes.io/") {
			labels[key] = text
		} else if annotationKey.MatchString(key) {
			annotations[key] = text
		} else {
			e.lose("%s: the label %s is not carried over", node.Name, key)
		}
	}
	maps.Copy(labels, selector)
	podLabels := maps.Clone(labels)
	if e.options.Exact {
		for _, network := range networks {
			podLabels[memberLabel(network)] = "member"
		}
	}
	if e.options.Exact && hasData {
		KeepWithData(e.graph.Name, podLabels, p.spec)
	}
	metadata := Object{"labels": podLabels}
	set(metadata, "annotations", annotations)
	p.openPorts(selector, open)
	if c.Job != nil {
		p.job(c.Job, labels, metadata)
	} else {
		p.deployment(labels, selector, metadata, servicePorts)
	}
	if isRouted {
		p.ingress(route)
	}
	p.rest()
}

var annotationKey = regexp.MustCompile(`^([a-z0-9.-]+/)?[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?$`)

func (p *pod) rest() {
	for _, leader := range p.left.RestartWith {
		p.lose("%s: restart: true is not carried over, so it does not restart with %s", p.name, leader)
	}
	for _, field := range slices.Sorted(maps.Keys(p.left.Fields())) {
		p.lose("%s: %s is not carried over", p.name, field)
	}
}

func (p *pod) process() {
	c, patterns := p.left, []string{`\$\$`}
	for name := range c.Env {
		patterns = append(patterns, regexp.QuoteMeta("$("+name+")"))
	}
	p.expands = regexp.MustCompile(strings.Join(patterns, "|"))
	entrypoint, command := carry.Take(&c.Entrypoint), carry.Take(&c.Command)
	if slices.Equal(entrypoint, []string{""}) {
		entrypoint, command = command, nil
	}
	set(p.container, "command", p.literal(entrypoint...))
	set(p.container, "args", p.literal(command...))
	set(p.container, "workingDir", carry.Take(&c.WorkingDir))
	if timeout := carry.Take(&c.StopTimeout); timeout != nil {
		p.spec["terminationGracePeriodSeconds"] = *timeout
	}
	var env []Object
	variables := carry.Take(&c.Env)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value := variables[name]; value.Secret {
			key := p.secretKey(p.name, name, secretUse{value, false})
			env = append(env, Object{"name": name, "valueFrom": Object{"secretKeyRef": Object{"name": p.secretName(), "key": key}}})
		} else {
			env = append(env, Object{"name": name, "value": p.literal(value.Text)[0]})
		}
	}
	set(p.container, "env", env)
	limits := Object{}
	if set(limits, "memory", carry.Take(&c.Memory)); c.CPUs > 0 {
		limits["cpu"] = fmt.Sprint(math.Round(carry.Take(&c.CPUs)*1000), "m")
	}
	if len(limits) > 0 {
		p.container["resources"] = Object{"limits": limits}
	}
}

// literal keeps Kubernetes from expanding texts.
func (p *pod) literal(texts ...string) (escaped []string) {
	for _, text := range texts {
		escaped = append(escaped, p.expands.ReplaceAllStringFunc(text, func(match string) string { return strings.ReplaceAll(match, "$", "$$") }))
	}
	return escaped
}

// addresses sets how the pod is reached, and returns the ports of its Service.
func (p *pod) addresses(open []topology.Port) (servicePorts []Object) {
	c := p.left
	var ports, hosts []Object
	offer := func(port uint16, protocol string) {
		name := fmt.Sprint(protocol, "-", port)
		if !slices.ContainsFunc(servicePorts, func(o Object) bool { return o["name"] == name }) {
			servicePorts = append(servicePorts, Object{"name": name, "port": port, "protocol": strings.ToUpper(protocol)})
		}
	}
	for _, port := range carry.Take(&c.Ports) {
		published := Object{"containerPort": port.Container, "hostPort": port.Host, "protocol": strings.ToUpper(port.Protocol)}
		set(published, "hostIP", port.Address)
		ports = append(ports, published)
		if p.options.Exact {
			p.note("%s: its port %s is on the node that runs it, and not on this machine", p.name, net.JoinHostPort(port.Address, fmt.Sprint(port.Host)))
		}
	}
	for _, port := range open {
		offer(port.Container, port.Protocol)
	}
	if c.Postgres {
		offer(5432, "tcp")
	}
	if c.Health != nil && c.Health.Port != 0 {
		offer(c.Health.Port, "tcp")
	}
	for _, name := range slices.Sorted(maps.Keys(c.ExtraHosts)) {
		if address := c.ExtraHosts[name]; address != topology.HostGateway {
			hosts = append(hosts, Object{"ip": address, "hostnames": []string{name}})
			delete(c.ExtraHosts, name)
		}
	}
	set(p.container, "ports", ports)
	set(p.spec, "hostAliases", hosts)
	set(p.spec, "hostname", label(carry.Take(&c.Hostname)))
	if c.Networks = nil; c.NetworkMode == topology.HostNetwork {
		p.spec["hostNetwork"], p.spec["dnsPolicy"], c.NetworkMode = true, "ClusterFirstWithHostNet", ""
	}
	if owner := c.NetworkOwner(); owner != "" { // a note is not enough where a client would run outside its VPN
		p.refuse("%s: networkMode: it would run outside the network stack of %s: write one pod for both by hand", p.name, owner)
	}
	return servicePorts
}

// probe restarts a container that fails, as the watcher does, once it has had its time to become ready.
func (p *pod) probe() {
	const period, startupPeriod = 10, 2
	health, probe := p.left.Health, Object{"periodSeconds": period, "timeoutSeconds": int(topology.ProbeLimit.Seconds())}
	switch command := carry.Take(&p.left.HealthCommand); {
	case health == nil || p.left.ImageHealth: // Kubernetes never runs an image's own check
		return
	case command != nil:
		probe["exec"] = Object{"command": command}
	case health.Path != "":
		probe["httpGet"] = Object{"port": health.Port, "path": health.Path}
	default:
		probe["tcpSocket"] = Object{"port": health.Port}
	}
	startup := maps.Clone(probe)
	startup["periodSeconds"], startup["failureThreshold"] = startupPeriod, cmp.Or(int(math.Ceil(health.Timeout.Seconds()/startupPeriod)), 1)
	p.container["startupProbe"], p.container["readinessProbe"], p.container["livenessProbe"] = startup, probe, probe
}
