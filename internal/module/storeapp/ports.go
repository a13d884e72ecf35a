package storeapp

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/proxy"
	"mothership/internal/workload/topology"
)

// ports asks for each port that other machines could reach, since a private route does not protect it.
func (v *survey) ports(specs map[string]*topology.Container) {
	open := map[string][]int{}
	for _, spec := range specs {
		for _, port := range spec.Ports {
			if !net.ParseIP(port.Address).IsLoopback() && !v.isChosen(port) {
				open[port.Protocol] = append(open[port.Protocol], int(port.Host))
			}
		}
	}
	for _, protocol := range slices.Sorted(maps.Keys(open)) {
		for _, numbers := range ranges(open[protocol]) {
			name := numbers + "/" + protocol
			v.ask(hostPort+name, "open port "+name+" to all who can reach this machine")
		}
	}
}

// isChosen reports whether a port is the web port, which the owner has chosen in place of a route.
func (v *survey) isChosen(port topology.Port) bool {
	isWebPort := port.Protocol == "tcp" && strings.HasSuffix(variable(v.m, appstore.DomainVariable), fmt.Sprint(":", port.Host))
	return isWebPort && !v.m.Fields.Bool(proxy.RouteField, true)
}

// ranges writes numbers that follow each other as FIRST-LAST.
func ranges(numbers []int) (texts []string) {
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	for len(numbers) > 0 {
		count := 1
		for count < len(numbers) && numbers[count] == numbers[0]+count {
			count++
		}
		text := fmt.Sprint(numbers[0])
		if count > 1 {
			text += fmt.Sprint("-", numbers[count-1])
		}
		texts, numbers = append(texts, text), numbers[count:]
	}
	return texts
}
