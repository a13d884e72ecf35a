package driver

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/label"
	"mothership/internal/engine"
	"mothership/internal/workload/topology"
)

// dataDirectory is where a database keeps its files.
func dataDirectory(spec *topology.Container, image *api.Image) string {
	declared := topology.PostgresData
	if len(image.Volumes) == 1 && !topology.Within(declared, image.Volumes[0]) {
		declared = image.Volumes[0]
	}
	return path.Clean(cmp.Or(spec.Env["PGDATA"].Text, image.Env["PGDATA"], declared))
}

// imageMajor is the major version of PostgreSQL in an image, by its environment or else its tag, or 0.
func imageMajor(reference string, image *api.Image) int {
	return cmp.Or(leadingNumber(image.Env["PG_MAJOR"]), topology.MajorInTag(reference))
}

func leadingNumber(version string) int {
	major, _, _ := strings.Cut(strings.TrimSpace(version), ".")
	n, _ := strconv.Atoi(major)
	return n
}

func refuseMajorChange(data, server int, image string) error {
	if data == 0 || server == 0 || data == server {
		return nil
	}
	return engine.PermanentFault("postgres-major", fmt.Errorf("its data is from PostgreSQL %d and %s is major version %d, which cannot read it: "+
		"dump the database, give it a new dataVolume, and restore the dump there", data, image, server))
}

// checkStoredMajor asks the data itself, through a container that has not started, in case no record says what wrote it.
func (d *Driver) checkStoredMajor(ctx context.Context, id string, spec *topology.Container, image *api.Image, volume string) error {
	server, recorded := leadingNumber(image.Env["PG_MAJOR"]), 0
	d.locked(func() { recorded = d.Record.Volumes[volume].Postgres })
	if server == 0 || recorded != 0 || d.volumes[volume] == nil && !onHost(spec, dataDirectory(spec, image)) {
		return nil
	}
	// Since 18 the directory has the version in its name, so older data lies elsewhere on the volume.
	for _, dir := range []string{dataDirectory(spec, image), "/var/lib/postgresql"} {
		version, err := d.Client.ReadFile(ctx, id, dir+"/PG_VERSION")
		if err != nil || version != "" {
			return cmp.Or(err, refuseMajorChange(leadingNumber(version), server, spec.Image))
		}
	}
	return nil
}

// checkSoleServer refuses a database whose volume a PostgreSQL outside the topology runs on.
// Its own lock file goes by process ids, which mean nothing across containers, so both would write.
func (d *Driver) checkSoleServer(ctx context.Context, name string, spec *topology.Container) error {
	if !spec.Postgres {
		return nil
	}
	volume := cmp.Or(spec.DataVolume, volumeAt(spec.Mounts, cmp.Or(spec.Env["PGDATA"].Text, topology.PostgresData)))
	if d.volumes[volume] == nil {
		return nil
	}
	users, err := d.Client.RunningOn(ctx, volume)
	for _, c := range users {
		if label.ContainerOwner(d.Key, c) == d.Record.Name || c.Name() == name {
			continue // it makes way
		}
		data, err := d.Client.Inspect(ctx, c.ID)
		if api.IsMissing(err) {
			continue
		} else if err != nil {
			return err
		}
		if api.WritesTo(data, volume) && slices.ContainsFunc(data.Config.Env, serverVariable.MatchString) {
			return engine.FinalFault("data-in-use", fmt.Errorf("container %s runs PostgreSQL on its volume %s, and two would corrupt the data: "+
				"stop that one, or name another volume", c.Name(), volume))
		}
	}
	return err
}

var serverVariable = regexp.MustCompile(`^(PGDATA|POSTGRES_DB)=`)
