package topology

import (
	"fmt"
	"slices"
	"strings"

	"mothership/internal/files/finding"
)

// ChooseContainer returns the full name of one of a topology's containers. "db" will do for "shop-db",
// and for "shop-db-1", which is the name that Compose gives the container of the service db.
func ChooseContainer(topology, given string, known []string) (string, error) {
	if slices.Contains(known, given) {
		return given, nil
	}
	matches := slices.DeleteFunc(slices.Clone(known), func(full string) bool { return !strings.HasSuffix(full, "-"+given) })
	if ofService := topology + "-" + given + "-1"; len(matches) == 0 && slices.Contains(known, ofService) {
		return ofService, nil
	}
	if len(matches) != 1 {
		return "", fmt.Errorf("topology %q has no container %q%s", topology, given, finding.Choices(given, known))
	}
	return matches[0], nil
}
