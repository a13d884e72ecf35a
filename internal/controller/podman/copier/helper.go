package copier

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/containers/podman/v5/pkg/specgen"
	networks "go.podman.io/common/libnetwork/types"

	"mothership/internal/site/local"
)

// A Helper is a container in which this program does Jobs.
type Helper struct {
	Name string
	// Image is "" for the one that is made of this program.
	Image string
	// Mounts go by their path in the container.
	Mounts map[string]Mount
	// OnHost gives it the host's network, name and process ids. With them, a lock that restic leaves is like one from the host.
	OnHost bool
	// Networks are those that it joins instead.
	Networks map[string]networks.PerNetworkOptions
	Labels   map[string]string
}

// StartHelper runs the container. It ends with the session, also if this process is killed.
func StartHelper(ctx context.Context, env local.Env, h Helper) (*Session, error) {
	s := baseSpec(h.Name, JobsVerb)
	s.Image, s.Labels, s.ImageVolumeMode = h.Image, h.Labels, "ignore"
	s.CapAdd = append(s.CapAdd, "DAC_READ_SEARCH", "SETUID", "SETGID", "KILL")
	if h.Image != "" {
		path, err := os.Executable()
		if err != nil {
			return nil, err
		}
		Mount{Path: path}.addTo(s, "/"+program)
	}
	if host := (specgen.Namespace{NSMode: specgen.Host}); h.OnHost {
		s.NetNS, s.UtsNS, s.PidNS = host, host, host
	} else if h.Networks != nil {
		s.NetNS, s.Networks = specgen.Namespace{NSMode: specgen.Bridge}, h.Networks
	}
	for _, at := range slices.Sorted(maps.Keys(h.Mounts)) {
		h.Mounts[at].addTo(s, at)
	}
	return start(ctx, env, s)
}

// Do does a job, and returns the exit status of its program. A job that is given up ends the session.
func (s *Session) Do(ctx context.Context, job Job, stdout, stderr io.Writer) (int, error) {
	defer context.AfterFunc(ctx, s.Close)()
	err := json.NewEncoder(s.input).Encode(job)
	for err == nil {
		var f frame
		if err = s.replies.Decode(&f); err != nil {
			break
		}
		switch {
		case f.Error != "":
			return 0, jobError(f.Error)
		case f.Done:
			return f.Status, nil
		case f.Stderr:
			_, err = stderr.Write(f.Text)
		default:
			_, err = stdout.Write(f.Text)
		}
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return 0, fmt.Errorf("the container that works on the data has ended (%w) %.300s", err, s.said)
}

type jobError string

func (e jobError) Error() string { return string(e) }
