package module

import (
	"fmt"
	"slices"
	"strings"

	"mothership/internal/site"
	"mothership/internal/site/environments"
)

// A Dependency is written provider:service. A bare provider only orders the updates.
type Dependency string

// Provider is the name of the module or system that provides the service.
func (d Dependency) Provider() string {
	provider, _, _ := strings.Cut(string(d), ":")
	return provider
}

// Service is the name of the service.
func (d Dependency) Service() string {
	_, service, _ := strings.Cut(string(d), ":")
	return service
}

// IsGuest reports whether the service is the virtual machine or system container that holds the module's data.
func (d Dependency) IsGuest() bool { return d == "cluster:vm" || d == "cluster:lxc" }

func (d Dependency) check() error {
	if site.CheckName("", d.Provider()) != nil || strings.Contains(string(d), ":") && site.CheckName("", d.Service()) != nil {
		return fmt.Errorf("%q is not of the form provider:service", d)
	}
	return nil
}

// DependsOn lists the services that the module cannot do without.
func (m Module) DependsOn() []Dependency { return m.dependencies("dependsOn") }

// Dependencies lists DependsOn, then the services that the module uses if they are there.
func (m Module) Dependencies() []Dependency { return m.dependencies("dependsOn", "integratesWith") }

func (m Module) dependencies(keys ...string) (list []Dependency) {
	seen := map[Dependency]bool{}
	for _, key := range keys {
		for _, text := range m.Doc.Strings(key) {
			if d := dependencyOf(text); !seen[d] {
				list, seen[d] = append(list, d), true
			}
		}
	}
	return list
}

// Requires reports whether the module cannot do without the service.
func (m Module) Requires(d Dependency) bool {
	declared := m.Doc.Array("dependsOn")
	return slices.Contains(declared, any(string(d))) || d == TopologyService && slices.Contains(declared, any(clusterService))
}

// TopologyService is the dependency of a module that has containers. It also stands for clusterService, which differs only in
// where the module is first installed.
const (
	TopologyService = "podman:topology"
	clusterService  = "kubernetes:topology"
)

func dependencyOf(text string) Dependency {
	if text == clusterService {
		return TopologyService
	}
	return Dependency(text)
}

// AsksForCluster reports whether the module is to be installed on Kubernetes.
func (m Module) AsksForCluster() bool {
	return slices.Contains(m.Doc.Array("dependsOn"), any(clusterService))
}

// Provides reports whether the module lists the service among those it offers.
func (m Module) Provides(service string) bool {
	return slices.Contains(m.Doc.Array("provides"), any(service))
}

// ProviderNames lists the instances that may serve a dependency of the module, best first.
func (m Module) ProviderNames(d Dependency) []string {
	var names []string
	if environment := m.Environment(); environment != "" {
		names = append(names, d.Provider()+"-"+environment)
	}
	names = append(names, d.Provider())
	if alias := aliases[d.Provider()]; alias != "" {
		names = append(names, alias)
	}
	return names
}

// InstanceName is what a module is called once it is installed in an environment.
func InstanceName(s site.Site, name, environment string) string {
	if environment == "" || environment == environments.Management || environment == s.DefaultEnvironment {
		return name
	}
	return name + "-" + environment
}
