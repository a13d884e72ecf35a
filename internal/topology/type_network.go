package topology

var networkType = declare("container:network", KindNetwork, "A network on which containers find each other by name.",
	func() *struct{} { return &struct{}{} })
