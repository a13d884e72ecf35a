package topology

var _ = declare("container:volume", KindVolume, "Data that outlives containers. No ordinary command deletes it.",
	func() *Volume { return &Volume{Driver: "local"} },
	field[Volume]{"driver", "Podman's volume driver (default: local).", textSchema, func(_ *draft, s *Volume, v value) { s.Driver = v.text() }},
	field[Volume]{"options", "The driver's options. They cannot change once the volume exists.", mapOf(textSchema), func(_ *draft, s *Volume, v value) {
		s.Options = v.textMap()
	}},
	field[Volume]{"backup", "With false, it is left out of backups.", booleanSchema, func(d *draft, _ *Volume, v value) {
		if !v.boolean() {
			d.noBackup = append(d.noBackup, "")
		}
	}},
	field[Volume]{"snapshot", "With false, an update takes no snapshot of it, and a rollback leaves it as it is.", booleanSchema,
		func(d *draft, _ *Volume, v value) {
			if !v.boolean() {
				d.mark("", Untouched)
			}
		}},
)
