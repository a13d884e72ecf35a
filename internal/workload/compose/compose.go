// Package compose turns a Compose project into a topology. docs/compose.md says how.
//
// Each field of compose-go's model is cleared as it is carried over, and whatever is left is reported.
// So no key is dropped quietly, not even one that a later compose-go adds.
package compose

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/files/finding"
	"mothership/internal/workload/carry"
)

// Options say what to read.
type Options struct {
	// Files are merged in order.
	Files []string
	// Name, EnvFile and Profiles are Compose's -p, --env-file and --profile.
	Name, EnvFile string
	Profiles      []string
	// Drop names the keys that may be left out although they protect a container or its data.
	Drop []string
	// SecretDir is the folder that the topology reads its secrets from, relative to itself.
	SecretDir string
}

// A Note concerns one key of the Compose file.
type Note struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

// A Result is a topology, and what its owner has to know.
type Result struct {
	Name string `json:"name"`
	Text []byte `json:"-"`
	// Secrets are the files of SecretDir, by name.
	Secrets map[string]string `json:"-"`
	// Dropped is all that is not carried over, and Check what is, but needs a look.
	Dropped []Note `json:"dropped"`
	Check   []Note `json:"check"`
	// Volumes are those whose data has to be copied if it is in Docker.
	Volumes []string `json:"volumes"`
	// Prepare holds shell commands that make what the topology needs.
	Prepare []string `json:"prepare"`
	// plaintext holds the values that must not show in the topology.
	plaintext []string
}

type converter struct {
	Options
	Result
	project *types.Project
	nodes   mapping
	// oneShot are the services that others wait for to end.
	oneShot  map[string]bool
	refusals finding.List
}

// Import converts a project. It writes nothing.
func Import(ctx context.Context, options Options) (result Result, err error) {
	c := &converter{Options: options, oneShot: map[string]bool{}}
	c.Result = Result{Secrets: map[string]string{}, Dropped: []Note{}, Check: []Note{}, Volumes: []string{}, Prepare: []string{}}
	if c.project, err = c.load(ctx); err != nil {
		return result, err
	}
	p := *c.project
	if c.Result.Name = carry.Take(&p.Name); len(p.Services) == 0 {
		return result, fmt.Errorf("%s: it has no service that runs without a --profile", c.Files[0])
	}
	for _, name := range slices.Sorted(maps.Keys(p.DisabledServices)) {
		c.drop("services."+name, "it runs only with --profile "+strings.Join(p.DisabledServices[name].Profiles, " or "))
	}
	for _, service := range p.Services {
		for name, dependency := range service.DependsOn {
			c.oneShot[name] = c.oneShot[name] || dependency.Condition == types.ServiceConditionCompletedSuccessfully
		}
	}
	c.findSecrets()
	for _, name := range slices.Sorted(maps.Keys(p.Services)) {
		if c.oneShot[name] {
			c.refuse("services."+name, "it runs once and ends, and a topology keeps its containers running: run it by hand before the others")
		} else {
			c.service(p.Services[name])
		}
	}
	c.unused(carry.Take(&p.Volumes), carry.Take(&p.Networks))
	p.Services, p.Secrets, p.Configs, p.Extensions = nil, nil, nil, nil
	c.rest("", p)
	if err := c.refusals.Err(); err != nil {
		return result, err
	}
	for _, notes := range []*[]Note{&c.Dropped, &c.Check} {
		slices.SortFunc(*notes, func(a, b Note) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Reason, b.Reason)) })
		*notes = slices.Compact(*notes)
	}
	slices.Sort(c.Prepare)
	c.Prepare = slices.Compact(c.Prepare)
	c.Text, err = encode(mapping{{"desiredState", mapping{{"namespace", "default"}, {"name", c.project.Name}}}, {"nodes", c.nodes}})
	return c.Result, err
}

func (c *converter) unused(volumes types.Volumes, networks types.Networks) {
	for name := range volumes {
		if !c.nodes.has("volume/" + volumes[name].Name) {
			c.drop("volumes."+name, "no service uses it")
		}
	}
	for name := range networks {
		if name != "default" && !c.nodes.has("network/"+networks[name].Name) {
			c.drop("networks."+name, "no service uses it")
		}
	}
}

func (c *converter) drop(key, reason string)  { c.Dropped = append(c.Dropped, Note{key, reason}) }
func (c *converter) check(key, reason string) { c.Check = append(c.Check, Note{key, reason}) }

// refuse stops the import, unless its user has agreed to do without the key.
func (c *converter) refuse(key, reason string) {
	if c.drop(key, reason); !slices.Contains(c.Drop, key) {
		c.refusals.Errorf(c.Files[0], key, "%s. Nothing was written; to import without it, pass --drop %s", reason, key)
	}
}

// protective are the keys without which a container could do more, or would see other data.
var protective = strings.Fields("userns_mode runtime isolation umask network_mode credential_spec volumes_from volume_driver subpath recursive")

var reasons = map[string]string{
	"expose":      "containers on one network reach all of each other's ports",
	"logging":     "Podman's own log settings apply",
	"pull_policy": "apply pulls what is missing, and with --pull what has moved",
	"restart":     "the watcher starts it again whenever it ends",
	"replicas":    "one container runs; forEach makes more",
	"scale":       "one container runs; forEach makes more",
	"build":       "the image is pulled",
	"ipam":        "Podman picks the addresses",
}

// rest reports the fields of a struct that have not been cleared.
func (c *converter) rest(at string, model any) {
	v := reflect.Indirect(reflect.ValueOf(model))
	if !v.IsValid() {
		return
	}
	for field, value := range v.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch key := strings.TrimPrefix(at+"."+name, "."); {
		case field.Anonymous:
			c.rest(at, value.Interface())
		case name == "-" || !field.IsExported() || carry.Empty(value):
		case name == "#extensions":
			for _, extension := range value.MapKeys() {
				c.drop(at+"."+extension.String(), "it is meant for another tool")
			}
		case slices.Contains(protective, name):
			c.refuse(key, "it confines the container or selects its data, and a topology cannot say it")
		default:
			c.drop(key, cmp.Or(reasons[name], "a topology cannot say it"))
		}
	}
}
