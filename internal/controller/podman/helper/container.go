package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/containers/podman/v5/pkg/specgen"
	"github.com/opencontainers/runtime-spec/specs-go"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/site/local"
	"mothership/internal/workload/copier"
)

// Start runs the container, with the copies in the volume store. It ends an earlier container of that name first.
func Start(ctx context.Context, env local.Env, name, store string, mounts []copier.Mount) (*copier.Session, error) {
	return start(ctx, env, containerSpec(name, store, mounts))
}

// start gives a spec without an image the one that is made of this program.
func start(ctx context.Context, env local.Env, spec *specgen.SpecGenerator) (*copier.Session, error) {
	client, err := api.Connect(ctx, env.Settings.Podman) // the attachment takes a client of its own
	if err != nil {
		return nil, err
	}
	var id string
	ownImage := spec.Image == ""
	err = engine.Retry(ctx, 3, nil, func() (err error) {
		if ownImage {
			spec.Image, err = ensureImage(ctx, client)
		}
		if err = cmp.Or(err, client.Remove(ctx, spec.Name)); err == nil {
			id, err = client.Create(ctx, spec)
		}
		if err != nil && engine.FaultOf(err).Reason != "socket" {
			return engine.TransientFault("copier", err) // another site may just have replaced the image
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("make the container that copies the data: %w", err)
	}
	return copier.NewSession(env.Log, func(stdin io.Reader, stdout, stderr io.Writer) (<-chan error, error) {
		ended, err := client.Attach(ctx, id, stdin, stdout, stderr)
		if err != nil {
			err = errors.Join(fmt.Errorf("start the container that copies the data: %w", err), client.Remove(ctx, id))
		}
		return ended, err
	})
}

// baseSpec runs a verb of this program, without a network.
func baseSpec(name, verb string) *specgen.SpecGenerator {
	s := specgen.NewSpecGenerator("", false)
	s.Name, s.Entrypoint, s.WorkDir, s.User = name, []string{"/" + program, verb}, "/", "0:0"
	s.Stdin, s.Remove, s.StopTimeout, s.HTTPProxy = new(true), new(true), new(uint(0)), new(false)
	s.NetNS = specgen.Namespace{NSMode: specgen.NoNetwork}
	s.LogConfiguration = &specgen.LogConfig{Driver: "none"}
	s.SelinuxOpts = []string{"disable"} // the data has other containers' labels
	s.CapAdd = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETFCAP", "MKNOD"}
	return s
}

func containerSpec(name, store string, mounts []copier.Mount) *specgen.SpecGenerator {
	s := baseSpec(name, copier.Verb)
	s.Volumes = []*specgen.NamedVolume{{Name: store, Dest: "/" + copier.StoreDir, Options: []string{"nocopy"}}}
	for _, mount := range mounts {
		addMount(mount, s, path.Join("/", copier.DataDir, mount.Folder()))
	}
	return s
}

// addMount mounts the place at a path. A volume without a Path is on another machine, and is mounted by its name.
func addMount(m copier.Mount, s *specgen.SpecGenerator, at string) {
	options := []string{"ro"}
	if m.Writable {
		options = nil
	}
	if m.Path == "" {
		s.Volumes = append(s.Volumes, &specgen.NamedVolume{Name: m.Source, Dest: at, Options: append(options, "nocopy")})
	} else {
		s.Mounts = append(s.Mounts, specs.Mount{Type: "bind", Source: m.Path, Destination: at, Options: append([]string{"rbind"}, options...)})
	}
}
