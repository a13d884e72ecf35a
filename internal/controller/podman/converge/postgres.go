package converge

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"mothership/internal/controller/podman/api"
	"mothership/internal/engine"
	"mothership/internal/topology"
)

// dataDirectory is where a database keeps its files.
func dataDirectory(spec *topology.Container, image *api.Image) string {
	declared := "/var/lib/postgresql/data"
	if len(image.Volumes) == 1 && !within(declared, image.Volumes[0]) {
		declared = image.Volumes[0]
	}
	return path.Clean(cmp.Or(spec.Env["PGDATA"].Text, image.Env["PGDATA"], declared))
}

// majorInTag matches postgres:16, postgresql:16.2-alpine and pgvector:pg16.
var majorInTag = regexp.MustCompile(`(?:postgres(?:ql)?|postgis|pg):v?(9|[1-9][0-9])(?:$|[.@-])|[:-]pg([1-9][0-9])(?:$|[.@-])`)

// imageMajor is the major version of PostgreSQL in an image, by its environment or else its tag, or 0.
func imageMajor(reference string, image *api.Image) int {
	if major := leadingNumber(image.Env["PG_MAJOR"]); major != 0 {
		return major
	}
	if match := majorInTag.FindStringSubmatch(reference); match != nil {
		return leadingNumber(match[1] + match[2])
	}
	return 0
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
	return engine.PermanentFault("postgres-major", fmt.Errorf("its data is of PostgreSQL %d and %s is major version %d, which cannot read it: "+
		"dump the database, give it a new dataVolume, and restore the dump there", data, image, server))
}

// checkStoredMajor asks the data itself, through a container that has not started, in case no record says what wrote it.
func (d *driver) checkStoredMajor(ctx context.Context, id string, spec *topology.Container, image *api.Image, volume string) error {
	server, recorded := leadingNumber(image.Env["PG_MAJOR"]), 0
	d.locked(func() { recorded = d.Record.Volumes[volume].Postgres })
	if server == 0 || recorded != 0 || d.volumes[volume] == nil {
		return nil
	}
	// Since 18 the directory has the version in its name, so older data lies elsewhere on the volume.
	for _, dir := range []string{dataDirectory(spec, image), "/var/lib/postgresql"} {
		version, err := d.client.ReadFile(ctx, id, dir+"/PG_VERSION")
		if err != nil || version != "" {
			return cmp.Or(err, refuseMajorChange(leadingNumber(version), server, spec.Image))
		}
	}
	return nil
}
