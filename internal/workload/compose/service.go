package compose

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"
	"github.com/docker/go-units"
	"mvdan.cc/sh/v3/syntax"

	"mothership/internal/workload/carry"
	"mothership/internal/workload/topology"
)

// A service is one that is being carried over into a node.
type service struct {
	*converter
	config    types.ServiceConfig
	id, at    string
	spec      mapping
	dependsOn []string
}

func (c *converter) service(config types.ServiceConfig) {
	s := &service{converter: c, id: carry.Take(&config.Name)}
	s.config, s.at = config, "services."+s.id
	// Compose's own name, so that --adopt takes its container over, with the volumes that have no name.
	name := cmp.Or(carry.Take(&s.config.ContainerName), c.project.Name+"-"+s.id+"-1")
	image := s.image()
	s.spec = mapping{{"name", name}, {"image", image}}
	nodeType := "container:app"
	if s.database(image) {
		nodeType = "container:database"
	}
	s.process()
	s.environment()
	s.network(name)
	s.storage()
	s.health()
	s.confinement()
	s.limits()
	s.order()

	// What is left of these has had its effect in compose-go, or is what the watcher does.
	s.config.Profiles, s.config.EnvFiles, s.config.LabelFiles = nil, nil, nil
	if s.config.Restart == types.RestartPolicyAlways || s.config.Restart == types.RestartPolicyUnlessStopped {
		s.config.Restart = ""
	}
	c.rest(s.at, s.config)
	node := mapping{{"type", nodeType}}
	node.set("dependsOn", s.dependsOn)
	c.nodes.put(s.id, append(node, entry{"spec", s.spec}))
}

// image names the registry, which Docker assumes and Podman does not.
func (s *service) image() string {
	image := carry.Take(&s.config.Image)
	if build := s.config.Build; image == "" && build != nil {
		image, s.config.Build = "localhost/"+strings.ToLower(s.project.Name+"-"+s.id), nil
		words := []string{"podman", "build", "-t", image}
		if file := carry.Take(&build.Dockerfile); file != "" && file != "Dockerfile" {
			words = append(words, "-f", file)
		}
		if target := carry.Take(&build.Target); target != "" {
			words = append(words, "--target", target)
		}
		s.prepare(append(words, carry.Take(&build.Context))...)
		s.rest(s.at+".build", build)
	}
	if named, err := reference.ParseNormalizedNamed(image); err == nil {
		return reference.TagNameOnly(named).String()
	}
	return image // validation names the mistake
}

func (c *converter) prepare(words ...string) {
	for i, word := range words {
		words[i], _ = syntax.Quote(word, syntax.LangBash) // fails only for a NUL, which no file or variable holds
	}
	c.Prepare = append(c.Prepare, strings.Join(words, " "))
}

var postgresImages = strings.Fields("postgres postgis pgvector pgvecto-rs timescaledb")

// database makes PostgreSQL a container:database, whose data is guarded against another major version.
func (s *service) database(image string) bool {
	env := s.config.Environment
	text := func(name string) string { return *cmp.Or(env[name], new("")) }
	repository, _, _ := strings.Cut(path.Base(image), ":")
	repository, _, _ = strings.Cut(repository, "@")
	otherPort := slices.ContainsFunc(s.config.Command, func(word string) bool { return strings.HasPrefix(word, "-p") || strings.Contains(word, "port=") })
	if !slices.Contains(postgresImages, repository) {
		return false
	}
	if s.config.Entrypoint != nil || otherPort || text("POSTGRES_PASSWORD") == "" || text("POSTGRES_USER_FILE")+text("POSTGRES_DB_FILE") != "" {
		s.check(s.at, "it is a container:app, so nothing guards its data against another major version of PostgreSQL")
		return false
	}
	user := cmp.Or(text("POSTGRES_USER"), "postgres")
	s.spec.put("databaseName", cmp.Or(text("POSTGRES_DB"), user))
	s.spec.put("username", user)
	s.spec.put("password", s.secretVariable("POSTGRES_PASSWORD", text("POSTGRES_PASSWORD")))
	for _, name := range []string{"POSTGRES_DB", "POSTGRES_USER", "POSTGRES_PASSWORD"} {
		delete(env, name)
	}
	return true
}

func (s *service) process() {
	config := &s.config
	if entrypoint := carry.Take(&config.Entrypoint); entrypoint != nil {
		s.spec.put("entrypoint", s.inTheOpen("entrypoint", entrypoint...))
	} else if config.Command != nil && len(config.Command) == 0 {
		s.drop(s.at+".command", "it is empty, so the image's command runs; give the entrypoint to have none")
	}
	s.spec.set("command", s.inTheOpen("command", carry.Take(&config.Command)...))
	s.spec.set("workingDir", carry.Take(&config.WorkingDir))
	s.spec.set("init", *cmp.Or(carry.Take(&config.Init), new(false)))
	s.spec.set("stopSignal", carry.Take(&config.StopSignal))
	if grace := carry.Take(&config.StopGracePeriod); grace != nil {
		s.spec.put("stopTimeout", time.Duration(*grace))
	}
	for key, text := range config.Labels {
		s.inTheOpen("labels."+key, text)
	}
	s.spec.set("labels", mappingOf(carry.Take(&config.Labels)))
}

// health gives the container as long to become ready as Compose would have.
func (s *service) health() {
	check := carry.Take(&s.config.HealthCheck)
	if check == nil || check.Disable || slices.Index(check.Test, "NONE") == 0 {
		return
	}
	if len(check.Test) < 2 {
		s.drop(s.at+".healthcheck", "it is the image's, which a topology does not run: give the container a health")
		return
	}
	test := carry.Take(&check.Test)
	command := test[1:]
	if test[0] == "CMD-SHELL" {
		command = []string{"/bin/sh", "-c", strings.Join(command, " ")}
	}
	or := func(given *types.Duration, otherwise time.Duration) time.Duration {
		return time.Duration(*cmp.Or(given, new(types.Duration(otherwise))))
	}
	tries := time.Duration(min(*cmp.Or(carry.Take(&check.Retries), new(uint64(3))), 1000))
	timeout := or(carry.Take(&check.StartPeriod), 0) + tries*or(carry.Take(&check.Interval), 30*time.Second)
	s.spec.put("health", mapping{{"command", s.inTheOpen("healthcheck.test", command...)}, {"timeout", max(timeout, time.Minute)}})
	if check.StartInterval = nil; or(carry.Take(&check.Timeout), 0) > topology.ProbeLimit {
		s.drop(s.at+".healthcheck.timeout", fmt.Sprintf("one probe may take %s", topology.ProbeLimit))
	}
	s.rest(s.at+".healthcheck", check)
}

func (s *service) confinement() {
	config := &s.config
	s.spec.set("user", carry.Take(&config.User))
	s.spec.set("groupAdd", carry.Take(&config.GroupAdd))
	s.spec.set("readOnly", carry.Take(&config.ReadOnly))
	s.spec.set("capAdd", carry.Take(&config.CapAdd))
	s.spec.set("capDrop", carry.Take(&config.CapDrop))
	s.spec.set("sysctls", mappingOf(carry.Take(&config.Sysctls)))
	if carry.Take(&config.Privileged) {
		s.spec.put("privileged", true)
		s.check(s.at+".privileged", "the container can do all that root can on the host")
	}
	var options, devices []string
	for _, option := range carry.Take(&config.SecurityOpt) {
		if name, profile, ok := topology.SplitSecurityOption(option); name == "seccomp" && !ok {
			option = "seccomp=" + filepath.Join(s.project.WorkingDir, profile)
		} else if !ok {
			s.refuse(s.at+".security_opt", fmt.Sprintf("a topology cannot say %q", option))
			continue
		}
		options = append(options, option)
	}
	s.spec.set("securityOpt", options)
	for _, device := range carry.Take(&config.Devices) {
		if path.IsAbs(device.Source) { // and not a vendor's name for one
			device.Source += ":" + cmp.Or(device.Target, device.Source) + ":" + cmp.Or(device.Permissions, "rwm")
		}
		devices = append(devices, device.Source)
	}
	s.spec.set("devices", devices)
	if config.UserNSMode == "host" { // Podman's default
		config.UserNSMode = ""
	}
}

func (s *service) limits() {
	config, limits := &s.config, &types.Resource{}
	if deploy := carry.Take(&config.Deploy); deploy != nil {
		limits = cmp.Or(carry.Take(&deploy.Resources.Limits), limits)
		s.rest(s.at+".deploy.resources", carry.Take(&deploy.Resources))
		if deploy.Replicas != nil && *deploy.Replicas == 1 {
			deploy.Replicas = nil
		}
		s.rest(s.at+".deploy", deploy)
	}
	if config.CPUQuota > 0 {
		config.CPUS = float32(carry.Take(&config.CPUQuota)) / float32(cmp.Or(carry.Take(&config.CPUPeriod), 100_000))
	}
	s.spec.set("memory", size(cmp.Or(carry.Take(&config.MemLimit), carry.Take(&limits.MemoryBytes))))
	s.spec.set("cpus", cmp.Or(carry.Take(&config.CPUS), float32(carry.Take(&limits.NanoCPUs))))
	s.spec.set("pidsLimit", cmp.Or(carry.Take(&config.PidsLimit), carry.Take(&limits.Pids)))
	s.spec.set("shmSize", size(carry.Take(&config.ShmSize)))
	s.rest(s.at+".deploy.resources.limits", limits)
	ulimits := map[string]string{}
	for name, limit := range carry.Take(&config.Ulimits) {
		ulimits[name] = fmt.Sprintf("%d:%d", cmp.Or(limit.Single, limit.Soft), cmp.Or(limit.Single, limit.Hard))
	}
	s.spec.set("ulimits", mappingOf(ulimits))
}

// size writes a number of bytes exactly, or "" for none.
func size(bytes types.UnitBytes) string {
	switch {
	case bytes <= 0:
		return ""
	case bytes%units.MiB == 0:
		return fmt.Sprint(int64(bytes)/units.MiB, "m")
	}
	return fmt.Sprint(int64(bytes))
}

func (s *service) order() {
	dependencies := carry.Take(&s.config.DependsOn)
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		other, runs := s.project.Services[name]
		if !runs || s.oneShot[name] {
			continue // the service itself is reported
		}
		s.dependsOn = append(s.dependsOn, name)
		if dependencies[name].Condition == types.ServiceConditionHealthy && other.HealthCheck == nil {
			s.check(s.at+".depends_on."+name, "it waits for the health check of the image, which a topology does not run: give "+name+" a health")
		}
		if dependencies[name].Restart {
			s.drop(s.at+".depends_on."+name+".restart", "only the container that changed is restarted")
		}
	}
}
