package settings

import (
	"path/filepath"

	"mothership/internal/files/finding"
)

// Kubernetes says where topologies run on a cluster. Without Kubeconfig, the site has no cluster.
type Kubernetes struct {
	Kubeconfig   string `toml:"kubeconfig"`
	Context      string `toml:"context"`
	Namespace    string `toml:"namespace"`
	StorageClass string `toml:"storage_class"`
	IngressClass string `toml:"ingress_class"`
}

func (k Kubernetes) check(path string) (found finding.List) {
	if k == (Kubernetes{}) {
		return nil
	}
	if !filepath.IsAbs(k.Kubeconfig) {
		found.Errorf(path, "kubernetes.kubeconfig", "must be the absolute path of a file")
	}
	if k.Namespace == "" {
		found.Errorf(path, "kubernetes.namespace", "must name the namespace in which the topologies run")
	}
	return found
}
