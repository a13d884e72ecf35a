package topology

var _ = declare("container:app", KindContainer, "A container.",
	func() *Container { return &Container{} },
	containerFields("image*")...)
