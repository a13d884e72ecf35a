// Package helper runs the containers in which podman-controller works on data.
//
// They run this very program, from an image that is made of it on the spot, so no registry is needed.
package helper

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/containers/podman/v5/pkg/specgen"
	networks "go.podman.io/common/libnetwork/types"

	"mothership/internal/site/local"
	"mothership/internal/workload/copier"
)

// A Helper is a container in which this program does Jobs.
type Helper struct {
	Name string
	// Image is "" for the one that is made of this program.
	Image string
	// Mounts go by their path in the container.
	Mounts map[string]copier.Mount
	// OnHost gives it the host's network, name and process ids. With them, a lock that restic leaves is like one from the host.
	OnHost bool
	// Networks are those that it joins instead.
	Networks map[string]networks.PerNetworkOptions
	Labels   map[string]string
}

// StartHelper runs the container. It ends with the session, also if this process is killed.
func StartHelper(ctx context.Context, env local.Env, h Helper) (*copier.Session, error) {
	s := baseSpec(h.Name, copier.JobsVerb)
	s.Image, s.Labels, s.ImageVolumeMode = h.Image, h.Labels, "ignore"
	s.CapAdd = append(s.CapAdd, "DAC_READ_SEARCH", "SETUID", "SETGID", "KILL")
	if h.Image != "" {
		path, err := os.Executable()
		if err != nil {
			return nil, err
		}
		addMount(copier.Mount{Path: path}, s, "/"+program)
	}
	if host := (specgen.Namespace{NSMode: specgen.Host}); h.OnHost {
		s.NetNS, s.UtsNS, s.PidNS = host, host, host
	} else if h.Networks != nil {
		s.NetNS, s.Networks = specgen.Namespace{NSMode: specgen.Bridge}, h.Networks
	}
	for _, at := range slices.Sorted(maps.Keys(h.Mounts)) {
		addMount(h.Mounts[at], s, at)
	}
	return start(ctx, env, s)
}

// Relay is the command line of RelayVerb, in a Helper.
func Relay(socket string) []string { return []string{"/" + program, copier.RelayVerb, socket} }
