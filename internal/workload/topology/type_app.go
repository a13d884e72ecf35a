package topology

import "strconv"

const maxReplicas = 100

var _ = declare("container:app", KindContainer, "A container.",
	func() *Container { return &Container{} },
	append(containerFields("image*"),
		field[Container]{"replicas", "How many copies of an app without data run on Kubernetes (default: 1).", textSchema, readReplicas})...)

func readReplicas(_ *draft, s *Container, v value) {
	count, err := strconv.Atoi(v.text())
	switch {
	case err != nil || count < 1 || count > maxReplicas:
		v.errorf("must be a whole number from 1 to %d", maxReplicas)
	case count == 1:
	case len(s.Mounts) > 0 || len(s.WrittenFolders()) > 0:
		v.errorf("several copies cannot share a volume or a folder: keep the data in a database")
	case len(s.Ports) > 0:
		v.errorf("several copies cannot publish the same port: use a route")
	case s.Health == nil || s.Health.Port == 0:
		v.errorf("it needs health.http or health.tcp, so that only a ready copy gets requests")
	default:
		s.Replicas = count
	}
}
