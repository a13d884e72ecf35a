package podman

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mothership/internal/cli"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/driver"
	"mothership/internal/controller/podman/registry"
	"mothership/internal/site/local"
	"mothership/internal/workload/imagetag"
	"mothership/internal/workload/newer"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// freshFor is how long a registry's answer spares it the same question.
const freshFor = 12 * time.Hour

func imagesCommand() *cli.Command {
	return &cli.Command{
		Name: "images", Summary: "Ask the registries for newer images, without pulling", Example: program + " images",
		Flags: []cli.Flag{cli.Bool("cached", "keep the answers of the last 12 hours")},
		Run: func(ctx context.Context, call *cli.Call) error {
			list, err := findNewer(ctx, call.Env, call.Bool("cached"))
			if err != nil {
				return err
			}
			return call.Finish(list, cli.FailedUnless(!slices.ContainsFunc(list, func(i newer.Image) bool { return i.Error != "" })))
		},
	}
}

// A runningImage is an image with what is needed to ask for it.
type runningImage struct {
	*newer.Image
	// repository is its whole name in the registry, and digests are its names there.
	repository string
	digests    []string
	// isDatabase marks PostgreSQL, which cannot open the data of another major version.
	isDatabase bool
}

// findNewer asks the registries side by side, and keeps the answers.
func findNewer(ctx context.Context, env local.Env, cached bool) (newer.List, error) {
	running, err := runningImages(ctx, env)
	if err != nil {
		return nil, err
	}
	before := map[[2]string]newer.Image{}
	for _, i := range newer.Read(env.Config) {
		before[[2]string{i.Container, i.Name + i.ID}] = i
	}
	byRegistry := map[string][]runningImage{}
	for _, i := range running {
		known := before[[2]string{i.Container, i.Name + i.ID}]
		i.Asked, i.Moved, i.Minor, i.Major = known.Asked, known.Moved, known.Minor, known.Major
		if age := time.Since(i.Asked); !cached || age < 0 || age > freshFor {
			host, _, _ := strings.Cut(i.repository, "/")
			byRegistry[host] = append(byRegistry[host], i)
		}
	}
	var asking sync.WaitGroup
	for _, images := range byRegistry {
		asking.Go(func() {
			session := registry.NewSession()
			for _, i := range images {
				if err := i.ask(ctx, session); err != nil {
					i.Error = err.Error()
				}
			}
		})
	}
	asking.Wait()
	list := newer.List{}
	for _, i := range running {
		list = append(list, *i.Image)
	}
	if len(list)+len(before) == 0 {
		return list, nil
	}
	return list, errors.Join(ctx.Err(), list.Save(env.Config))
}

func (i runningImage) ask(ctx context.Context, session *registry.Session) error {
	tag := imagetag.Split(i.Name).Tag
	digest, err := session.Digest(ctx, i.repository, tag)
	if err != nil {
		return err
	}
	if i.Moved = digest; slices.Contains(i.digests, i.repository+"@"+digest) {
		i.Moved = ""
	}
	if imagetag.HasVersion(tag) {
		tags, err := session.Tags(ctx, i.repository)
		if err != nil {
			return err
		}
		i.Minor, i.Major = imagetag.Newer(tag, tags)
	}
	if i.Asked = time.Now(); i.isDatabase {
		i.Major = ""
	}
	return nil
}

// runningImages lists the containers whose image has a tag in a registry. Podman is asked only if there may be one.
func runningImages(ctx context.Context, env local.Env) (list []runningImage, err error) {
	records, _, err := store.Readable(env.Config, topology.Podman) // the status tells of the others
	if err != nil {
		return nil, err
	}
	connect := sync.OnceValues(func() (*api.Client, error) { return api.Connect(ctx, env.Settings.Podman) })
	for _, record := range records {
		d, err := (&driver.Topology{State: store.State{Record: record}}).NewDriver(record.Graph)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(d.Specs)) {
			spec := d.Specs[name]
			named := imagetag.Split(spec.Image)
			if api.IsLocal(spec.Image) || named.Tag == "" || spec.ImageID == "" {
				continue
			}
			client, err := connect()
			if err != nil {
				return nil, err
			}
			image, err := client.Image(ctx, spec.ImageID)
			if err != nil {
				return nil, err
			}
			if repository := repositoryOf(image, named.Repository); repository != "" {
				list = append(list, runningImage{repository: repository, digests: image.Digests, isDatabase: spec.Postgres, Image: &newer.Image{
					Topology: record.Name, Module: record.Module, Container: name, Name: spec.Image, ID: spec.ImageID, Follows: named.Digest == "" && d.Follows(name),
				}})
			}
		}
	}
	return list, nil
}

// repositoryOf finds the registry that an image came from, which a short name does not say. It is "" for an image from none.
func repositoryOf(image *api.Image, written string) string {
	if image == nil {
		return ""
	}
	for _, name := range image.Digests {
		repository := imagetag.Split(name).Repository
		forms := []string{repository, strings.Replace(repository, "/library/", "/", 1)}
		if !api.IsLocal(name) && slices.ContainsFunc(forms, func(form string) bool { return strings.HasSuffix("/"+form, "/"+written) }) {
			return repository
		}
	}
	return ""
}
