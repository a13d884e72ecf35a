package topology

var _ = declare("container:volume", KindVolume, "Data that outlives containers. No ordinary command deletes it.",
	func() *Volume { return &Volume{Driver: "local"} },
	field[Volume]{"driver", "Podman's volume driver (default: local).", textSchema, func(_ *draft, s *Volume, v value) { s.Driver = v.text() }},
	field[Volume]{"options", "The driver's options. They cannot change once the volume exists.", mapOf(textSchema), func(_ *draft, s *Volume, v value) {
		s.Options = v.textMap()
	}},
)
