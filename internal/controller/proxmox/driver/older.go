package driver

import (
	"slices"
	"strings"

	"mothership/internal/controller/proxmox/api"
	"mothership/internal/guest"
)

// madeByTAPPaaS recognises a guest that TAPPaaS made, which has no marker: it has its module's name and TAPPaaS's tag.
func madeByTAPPaaS(config api.Fields, id guest.Identity) bool {
	return config["name"]+config["hostname"] == id.Name && slices.Contains(items(strings.ToLower(config["tags"])), "tappaas")
}
