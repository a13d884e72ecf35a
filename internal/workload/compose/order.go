package compose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/workload/carry"
)

// conditionsOn lists the conditions under which services wait for one.
func (c *converter) conditionsOn(name string) (conditions []string) {
	for _, other := range c.project.Services {
		if dependency, depends := other.DependsOn[name]; depends {
			conditions = append(conditions, dependency.Condition)
		}
	}
	return conditions
}

// restartPolicy reads both ways to write one. It returns "" if the service has none.
func restartPolicy(config types.ServiceConfig) string {
	if config.Deploy == nil || config.Deploy.RestartPolicy == nil {
		return config.Restart
	}
	switch condition := config.Deploy.RestartPolicy.Condition; condition {
	case "none":
		return types.RestartPolicyNo
	case "any", "":
		return types.RestartPolicyAlways
	default:
		return condition
	}
}

// serves reports whether anything shows that a service keeps running.
func (c *converter) serves(config types.ServiceConfig) bool {
	hasPort := len(config.Ports)+len(config.Expose) > 0 || config.Extensions[routeKey] != nil
	return hasPort || config.HealthCheck != nil && !config.HealthCheck.Disable || len(c.conditionsOn(config.Name)) > 0
}

// findJobs finds the services that others wait for to end, and those that say restart: "no" and serve nothing.
func (c *converter) findJobs() {
	for name, config := range c.project.Services {
		policy := restartPolicy(config)
		switch {
		case slices.Contains(c.conditionsOn(name), types.ServiceConditionCompletedSuccessfully):
			c.jobs[name] = true
		case policy == types.RestartPolicyNo && !c.serves(config):
			c.jobs[name] = true
			c.check("services."+name, `it has restart: "no" and serves nothing, so it runs as a job, which has to end: if it keeps running, remove that line`)
		case policy != types.RestartPolicyAlways && policy != types.RestartPolicyUnlessStopped:
			c.needs.MayEnd[c.containerName(config)] = name
			c.noteOneOff(config)
		}
	}
	slices.Sort(c.needs.OneOffs)
}

// noteOneOff takes a service that Compose would not restart. If it serves nothing, it may be meant to end.
func (c *converter) noteOneOff(config types.ServiceConfig) {
	switch {
	case c.serves(config):
	case c.Module == nil:
		c.check("services."+config.Name, "the watcher starts it again whenever it ends: if it is meant to end, make its type container:job")
	default:
		c.needs.OneOffs = append(c.needs.OneOffs, c.containerName(config))
	}
}

// order carries over depends_on. A plain one waits only for the start, since the other's health check may need this service.
func (s *service) order() {
	dependencies := carry.Take(&s.config.DependsOn)
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		other, runs := s.project.Services[name]
		if !runs || other.GetScale() == 0 {
			continue // compose-go has refused it if it is required
		}
		dependency, entry := dependencies[name], mapping{{"node", name}}
		if s.jobs[name] && dependency.Condition == types.ServiceConditionHealthy {
			s.refuse(s.at+".depends_on."+name, fmt.Sprintf("it waits for the health of %s, which others wait for to end", name))
		}
		// PostgreSQL's own check needs no other service, and an app that waits for it fails less often.
		ownCheck := isPostgres(other.Image) && other.HealthCheck == nil
		if dependency.Condition == types.ServiceConditionStarted && !ownCheck && !s.jobs[name] {
			entry.put("wait", "started")
		}
		entry.set("restart", dependency.Restart && !s.jobs[name])
		if len(entry) == 1 {
			s.dependsOn = append(s.dependsOn, name)
		} else {
			s.dependsOn = append(s.dependsOn, entry)
		}
	}
}
