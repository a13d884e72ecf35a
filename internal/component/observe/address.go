package observe

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/workload/topology"
)

// An Address names a port of a workload, as in http://example:8080. Equal addresses compare equal.
type Address struct {
	Host string
	Port uint16
	Path string
}

// localSuffixes may follow a workload's name, as addresses written for Kubernetes have them.
var localSuffixes = []string{".svc", ".svc.cluster.local", ".localdomain"}

// ParseAddress refuses whatever could not be a workload's address.
func ParseAddress(text string) (Address, error) {
	refuse := func(why string) (Address, error) {
		return Address{}, fmt.Errorf("the address %.200q %s: write it as http://CONTAINER:PORT", text, why)
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "http" || u.Hostname() == "" {
		return refuse("is not an http:// URL")
	}
	host := strings.ToLower(u.Hostname())
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16)
	local := slices.ContainsFunc(localSuffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
	switch {
	case err != nil || port == 0:
		return refuse("has no valid port")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return refuse("has a login, a query or a fragment")
	case net.ParseIP(host) != nil || strings.Contains(host, ".") && !local:
		return refuse("names no workload")
	}
	return Address{host, uint16(port), strings.TrimRight(u.EscapedPath(), "/")}, nil
}

// Workload is the name of the container.
func (a Address) Workload() string {
	name, _, _ := strings.Cut(a.Host, ".")
	return name
}

// Authority is the value of a request's Host header.
func (a Address) Authority() string {
	return strings.TrimSuffix(fmt.Sprint(a.Host, ":", a.Port), ":80")
}

func (a Address) String() string { return "http://" + a.Authority() + a.Path }

// A View is the containers at one moment, or why they cannot be seen.
type View struct {
	Containers WorkloadList
	Err        error
	// Partial says why one of two runtimes cannot be seen. A container that is not found may then still exist.
	Partial error
	byName  map[string]int
}

// NewView takes the result of Watched or Containers.
func NewView(list WorkloadList, err error) View {
	v := View{Err: err, byName: make(map[string]int, len(list))}
	for _, w := range list {
		if w.Kind == KindUnseen {
			v.Partial = fmt.Errorf("%s: %s", w.On().Title(), w.Fault.Message)
		} else if err == nil && w.Kind != topology.KindVolume {
			v.byName[w.Name], v.Containers = len(v.Containers), append(v.Containers, w)
		}
	}
	return v
}

// Find looks a container up by its exact name.
func (v View) Find(name string) (Workload, bool) {
	if i, ok := v.byName[name]; ok {
		return v.Containers[i], true
	}
	return Workload{}, false
}

// ErrUnseen means that nothing is known about the workloads.
var ErrUnseen = errors.New("the workloads cannot be seen")

// Resolve returns the host:port behind an address. It never asks DNS, so nothing but a workload can be reached.
func (v View) Resolve(a Address) (string, error) {
	w, found := v.Find(a.Workload())
	endpoint, reachable := w.Endpoint(a.Port)
	switch {
	case v.Err != nil || !found && v.Partial != nil:
		return "", fmt.Errorf("%w: %w", ErrUnseen, cmp.Or(v.Err, v.Partial))
	case !found:
		return "", fmt.Errorf("the address %s names no workload: there is no container %q", a, a.Workload())
	case !w.Up():
		return "", fmt.Errorf("workload %q does not run: it is %s", w.Name, w.State)
	case !reachable:
		return "", fmt.Errorf("workload %q has no address that this machine can reach: publish its port %d", w.Name, a.Port)
	}
	return endpoint, nil
}
