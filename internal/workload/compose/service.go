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

	"mothership/internal/workload/carry"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// A service is one that is being carried over into a node.
type service struct {
	*converter
	config    types.ServiceConfig
	id, at    string
	spec      mapping
	dependsOn []any
}

// containerName is Compose's own, so that its container is taken over, with the volumes that have no name.
func (c *converter) containerName(config types.ServiceConfig) string {
	return cmp.Or(config.ContainerName, c.project.Name+"-"+config.Name+"-1")
}

func (c *converter) service(config types.ServiceConfig) {
	if config.GetScale() == 0 {
		return
	}
	name := c.containerName(config)
	s := &service{converter: c, id: carry.Take(&config.Name)}
	s.config, s.at = config, "services."+s.id
	s.config.Environment = maps.Clone(config.Environment)
	image, followsTag := s.image()
	s.spec = mapping{{"name", name}, {"image", image}}
	s.spec.set("followTag", followsTag)
	nodeType := "container:app"
	if c.jobs[s.id] {
		nodeType, s.config.HealthCheck = "container:job", nil
	} else if s.database(image) {
		nodeType = "container:database"
	}
	limits, reserved := s.deploy()
	s.process()
	s.environment()
	s.network(name)
	s.storage()
	s.health(nodeType)
	s.confinement(s.gpus(reserved))
	s.limits(limits)
	s.logging()
	s.spec.set("route", s.route())
	s.order()

	// These have had their effect above, or in compose-go.
	s.config.ContainerName, s.config.Profiles, s.config.EnvFiles, s.config.LabelFiles = "", nil, nil, nil
	c.rest(s.at, s.config)
	node := mapping{{"type", nodeType}}
	node.set("dependsOn", s.dependsOn)
	c.nodes.put(s.id, append(node, entry{"spec", s.spec}))
}

func (c *converter) prepare(words ...string) {
	c.Prepare = append(c.Prepare, conversion.CommandLine(words...))
}

var postgresImages = strings.Fields("postgres postgis pgvector pgvecto-rs timescaledb")

func isPostgres(image string) bool {
	repository, _, _ := strings.Cut(path.Base(image), ":")
	repository, _, _ = strings.Cut(repository, "@")
	return slices.Contains(postgresImages, repository)
}

// database makes PostgreSQL a container:database, whose data is guarded against another major version.
func (s *service) database(image string) bool {
	env := s.config.Environment
	text := func(name string) string { return *cmp.Or(env[name], new("")) }
	otherPort := slices.ContainsFunc(s.config.Command, func(word string) bool { return strings.HasPrefix(word, "-p") || strings.Contains(word, "port=") })
	if !isPostgres(image) {
		return false
	}
	if s.config.Entrypoint != nil || otherPort || text("POSTGRES_PASSWORD") == "" || text("POSTGRES_USER_FILE")+text("POSTGRES_DB_FILE") != "" {
		s.check(s.at, "it is set up in an unusual way, so nothing guards its data against another major version of PostgreSQL")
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
// Without a check of its own, it has the image's. A database has one anyway.
func (s *service) health(nodeType string) {
	check := carry.Take(&s.config.HealthCheck)
	if check == nil {
		if nodeType == "container:app" {
			s.spec.put("health", mapping{{"image", true}, {"timeout", imageCheckTimeout}})
		}
		return
	}
	if check.Disable || slices.Index(check.Test, "NONE") == 0 {
		return
	}
	or := func(given *types.Duration, otherwise time.Duration) time.Duration {
		return time.Duration(*cmp.Or(given, new(types.Duration(otherwise))))
	}
	tries := time.Duration(min(*cmp.Or(check.Retries, new(uint64(3))), 1000))
	timeout := or(check.StartPeriod, 0) + tries*or(check.Interval, 30*time.Second)
	if len(check.Test) < 2 {
		s.spec.put("health", mapping{{"image", true}, {"timeout", max(timeout, imageCheckTimeout)}})
		return
	}
	command := check.Test[1:]
	if check.Test[0] == "CMD-SHELL" {
		command = []string{"/bin/sh", "-c", strings.Join(command, " ")}
	}
	s.spec.put("health", mapping{{"command", s.inTheOpen("healthcheck.test", command...)}, {"timeout", max(timeout, time.Minute)}})
}

// imageCheckTimeout is twice what Compose gives a check by default, since only the image knows its retries and interval.
const imageCheckTimeout = 3 * time.Minute

func (s *service) confinement(devices []string) {
	config := &s.config
	s.spec.set("user", carry.Take(&config.User))
	s.spec.set("groupAdd", carry.Take(&config.GroupAdd))
	s.spec.set("readOnly", carry.Take(&config.ReadOnly))
	s.spec.set("capAdd", carry.Take(&config.CapAdd))
	s.spec.set("capDrop", carry.Take(&config.CapDrop))
	s.spec.set("sysctls", mappingOf(carry.Take(&config.Sysctls)))
	s.spec.set("privileged", carry.Take(&config.Privileged))
	var options []string
	for _, option := range carry.Take(&config.SecurityOpt) {
		if name, profile, ok := topology.SplitSecurityOption(option); name == "seccomp" && !ok {
			option = "seccomp=" + filepath.Join(s.onHost(s.project.WorkingDir), profile)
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
	if config.Runtime == "runc" || config.Runtime == "crun" {
		config.Runtime = ""
	}
}
