package topology

import (
	"net/netip"
	"slices"
	"strings"
)

var networkType = declare("container:network", KindNetwork, "A network on which containers find each other by name.",
	func() *Network { return &Network{} },
	field[Network]{"internal", "It leads to nothing outside. This cannot change once the network exists.", booleanSchema, func(_ *draft, s *Network, v value) {
		s.Internal = v.boolean()
	}},
	field[Network]{"subnet", "Its addresses, such as 10.90.0.0/24, or a list of such. This cannot change once the network exists.",
		anyOf(textSchema, listOf(textSchema)), readSubnets},
	field[Network]{"external", "It is shared with others: it is made if it is missing, and never removed.", booleanSchema, func(_ *draft, s *Network, v value) {
		s.External = v.boolean()
	}},
)

func readSubnets(_ *draft, s *Network, v value) {
	const fewestHostBits = 2 // a gateway and one container
	for _, item := range v.oneOrList() {
		subnet, err := netip.ParsePrefix(strings.TrimSpace(item.text()))
		switch {
		case err != nil || subnet.Addr().BitLen()-subnet.Bits() < fewestHostBits:
			item.errorf("%q is not a subnet such as 10.90.0.0/24", item.text())
		case subnet != subnet.Masked():
			item.errorf("%q is an address within a subnet: write %s", item.text(), subnet.Masked())
		case slices.ContainsFunc(s.Subnets, subnet.Overlaps):
			item.errorf("%s overlaps another subnet of this network", subnet)
		default:
			s.Subnets = append(s.Subnets, subnet)
		}
	}
}
