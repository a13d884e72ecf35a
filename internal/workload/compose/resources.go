package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/go-units"

	"mothership/internal/workload/carry"
)

// deploy carries over what Compose reads of that key, and returns its limits and the devices that it reserves.
func (s *service) deploy() (limits types.Resource, devices []types.DeviceRequest) {
	if s.config.GetScale() > 1 {
		s.refuse(s.at+".deploy.replicas", "only one container would run")
	}
	s.config.Scale, s.config.Restart = nil, ""
	deploy := carry.Take(&s.config.Deploy)
	if deploy == nil {
		return limits, nil
	}
	if reserved := deploy.Resources.Reservations; reserved != nil {
		devices = reserved.Devices
	}
	limits = *cmp.Or(deploy.Resources.Limits, &limits)
	deploy.Resources, deploy.Replicas, deploy.RestartPolicy, deploy.Mode = types.Resources{}, nil, nil, ""
	s.rest(s.at+".deploy", deploy)
	return limits, devices
}

func (s *service) limits(limits types.Resource) {
	config := &s.config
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

// logging caps Podman's one log at the size of all the files that Docker would keep.
func (s *service) logging() {
	const least, mostFiles = 8 * units.KiB, 1000
	logging := carry.Take(&s.config.Logging)
	if logging == nil {
		return
	}
	if !slices.Contains([]string{"", "json-file", "local", "k8s-file"}, logging.Driver) {
		s.drop(s.at+".logging", "the log stays in Podman, where 'mothership logs' reads it, and does not go to the driver "+logging.Driver)
		return
	}
	maxSize := logging.Options["max-size"]
	if maxSize == "" || maxSize == "-1" {
		return
	}
	each, sizeErr := units.RAMInBytes(maxSize)
	count, countErr := strconv.Atoi(cmp.Or(logging.Options["max-file"], "1"))
	if sizeErr != nil || countErr != nil {
		s.refuse(s.at+".logging.options", "max-size must be a size such as 10m, and max-file a number")
		return
	}
	s.spec.put("logs", mapping{{"maxSize", size(types.UnitBytes(max(each*int64(min(count, mostFiles)), least)))}})
}

const nvidiaGPU = "nvidia.com/gpu="

// gpus names the GPUs that a service asks for, as the Container Device Interface does.
func (s *service) gpus(reserved []types.DeviceRequest) (names []string) {
	requests := slices.Concat(reserved, carry.Take(&s.config.Gpus))
	if s.config.Runtime == "nvidia" {
		s.config.Runtime = ""
		visible := *cmp.Or(s.project.Services[s.id].Environment["NVIDIA_VISIBLE_DEVICES"], new(""))
		if len(requests) == 0 && visible != "none" && visible != "void" {
			requests = []types.DeviceRequest{{Driver: "nvidia", IDs: strings.Split(cmp.Or(visible, "all"), ",")}}
		}
	}
	for _, request := range requests {
		switch request.Driver {
		case "cdi":
			names = append(names, request.IDs...)
		case "nvidia", "":
			names = append(names, nvidiaNames(request)...)
		default:
			s.refuse(s.at+".gpus", fmt.Sprintf("Podman has no driver %q: list the device's CDI name or its path under devices", request.Driver))
		}
	}
	return names
}

func nvidiaNames(request types.DeviceRequest) (names []string) {
	const mostGPUs = 64
	for _, id := range request.IDs {
		names = append(names, nvidiaGPU+id)
	}
	for i := range min(int(request.Count), mostGPUs) {
		names = append(names, nvidiaGPU+strconv.Itoa(i))
	}
	if len(names) == 0 {
		return []string{nvidiaGPU + "all"}
	}
	return names
}
