package topology

var networkType = declare("container:network", KindNetwork, "A network on which containers find each other by name.",
	func() *Network { return &Network{} },
	field[Network]{"internal", "It leads to nothing outside. This cannot change once the network exists.", booleanSchema, func(_ *draft, s *Network, v value) {
		s.Internal = v.boolean()
	}},
)
