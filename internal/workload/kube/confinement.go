package kube

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/workload/carry"
)

func (p *pod) confinement() {
	c, context, capabilities := p.left, Object{}, Object{}
	set(capabilities, "add", carry.Take(&c.CapAdd))
	set(capabilities, "drop", carry.Take(&c.CapDrop))
	set(context, "capabilities", capabilities)
	set(context, "readOnlyRootFilesystem", carry.Take(&c.ReadOnly))
	set(context, "privileged", carry.Take(&c.Privileged))
	if carry.Take(&c.NoNewPrivileges) {
		context["allowPrivilegeEscalation"] = false
	}
	switch c.Seccomp { // Podman filters by default, and Kubernetes does not
	case "unconfined":
		context["seccompProfile"], c.Seccomp = Object{"type": "Unconfined"}, ""
	default:
		context["seccompProfile"] = Object{"type": "RuntimeDefault"}
	}
	user, group, _ := strings.Cut(carry.Take(&c.User), ":")
	for _, id := range [][2]string{{"runAsUser", user}, {"runAsGroup", group}} {
		if id[1] != "" {
			context[id[0]] = p.number("user", id[1])
		}
	}
	p.container["securityContext"] = context

	var groups []uint64
	for _, group := range carry.Take(&c.GroupAdd) {
		groups = append(groups, p.number("groupAdd", group))
	}
	var sysctls []Object
	settings, shared := carry.Take(&c.Sysctls), Object{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		sysctls = append(sysctls, Object{"name": name, "value": settings[name]})
	}
	set(shared, "supplementalGroups", groups)
	set(shared, "sysctls", sysctls)
	set(p.spec, "securityContext", shared)
}

// number refuses a name, since a container that lost its user might run as root.
func (p *pod) number(field, id string) uint64 {
	n, err := strconv.ParseUint(cmp.Or(p.options.IDs[id], id), 10, 31)
	switch {
	case err == nil || id == "root":
	case p.options.Exact:
		p.refuse("%s: %s: Kubernetes takes no name such as %q: write its number in the image", p.name, field, id)
	default:
		p.refuse("%s: %s: Kubernetes takes no name such as %q: give its number in the image, as --id %[3]s=NUMBER", p.name, field, id)
	}
	return n
}
