package module

import (
	"cmp"
	"fmt"
	"strings"

	"mothership/internal/site/zones"
)

// Zone names the zone of one of the module's network cards. The module itself is in that of card 0.
func (m Module) Zone(card int) string {
	return cmp.Or(strings.TrimSpace(m.Fields.String(fmt.Sprint("zone", card))), zones.Management)
}
