package topology

import (
	"cmp"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/go-units"
	"go.yaml.in/yaml/v3"
)

// OwnLabelPrefix starts the labels by which the controller knows its objects.
const OwnLabelPrefix = "mothership."

// containerFields are the keys that every type of container takes. imageKey says whether the image is required.
func containerFields(imageKey string) []field[Container] {
	type f = field[Container]
	return slices.Concat([]f{
		{imageKey, "The image. One under localhost/ is never pulled.", textSchema, readImage},
		{"followTag", "Let the nightly update take a moved tag, even though the topology has volumes.", booleanSchema,
			func(_ *draft, s *Container, v value) { s.FollowTag = v.boolean() }},
		{"command", "Replaces the image's command.", listOf(textSchema), func(_ *draft, s *Container, v value) { s.Command = v.texts() }},
		{"env", "Environment variables: text, {file: PATH} or {generate: NAME}.", mapOf(valueSchema), readEnv},
		{"ports", "Container port (53/udp too) to host port or \"address:port\".", mapOf(anyOf(textSchema, listOf(textSchema))), readPorts},
		{"volumeMounts", "A volume's name to a path (PATH:ro for read-only, PATH:nosnapshot, PATH:nobackup), or the other way round.",
			mapOf(textSchema), readMounts},
		{"files", "A path in the container to a file beside the topology, {content: TEXT} or {generate: NAME}.",
			mapOf(anyOf(valueSchema, record("content*", textSchema))), readFiles},
		{"bindMounts", "A path in the container to a whole path on the host, which must exist. PATH:ro is read-only. " +
			"PATH:snapshot says that only this app writes there, so a rollback restores it; PATH:nosnapshot takes no snapshot.", mapOf(textSchema), readBinds},
		{"tmpfs", "A path in the container that is kept in memory, to its options, such as size=64m, or to nothing.",
			mapOf(anyOf(textSchema, object{"type": "null"})), readTmpfs},
		{"health", "How to tell that it is ready: one of command, tcp, http and image, and how long that may take.",
			record("command", listOf(textSchema), "tcp", textSchema, "http", record("port*", textSchema, "path", textSchema),
				"image", booleanSchema, "timeout", textSchema), readHealth},
		{"logs", "maxSize caps its log (default: 50m).", record("maxSize*", textSchema), readLogs},
		{"user", "USER or USER:GROUP.", textSchema, func(_ *draft, s *Container, v value) { s.User = v.text() }},
		{"memory", "Its limit, such as 512m or 2g.", textSchema, func(_ *draft, s *Container, v value) { s.Memory = v.size(6 << 20) }},
		{"cpus", "Its limit, such as 0.5.", textSchema, readCPUs},
		{"labels", "Labels of the container.", mapOf(textSchema), readLabels},
		{"readOnly", "Make the image's files read-only.", booleanSchema, func(_ *draft, s *Container, v value) { s.ReadOnly = v.boolean() }},
		{"capAdd", "Capabilities to add.", listOf(textSchema), func(_ *draft, s *Container, v value) { s.CapAdd = v.capabilities() }},
		{"capDrop", "Capabilities to drop, or ALL.", listOf(textSchema), func(_ *draft, s *Container, v value) { s.CapDrop = v.capabilities() }},
		{"stopTimeout", "How long it may take to stop before it is killed (default: 10s).", textSchema, func(_ *draft, s *Container, v value) {
			if seconds := uint(math.Ceil(v.duration().Seconds())); seconds != DefaultStopTimeout {
				s.StopTimeout = &seconds
			}
		}},
	}, processFields(), addressFields())
}

func readImage(_ *draft, s *Container, v value) {
	s.Image = strings.TrimSpace(v.text())
	if _, err := reference.ParseAnyReference(s.Image); err != nil {
		v.errorf("%q is not an image such as registry.example/shop:1.4: %s", s.Image, err)
	}
}

func readEnv(_ *draft, s *Container, v value) {
	for key, item := range v.entries() {
		if name := key.text(); name == "" || strings.ContainsAny(name, "= \x00") {
			key.errorf("cannot be the name of a variable")
		}
		as := asSetting
		if passwordName.MatchString(key.text()) {
			as = asPassword
		}
		s.setEnv(key, key.text(), item.envValue(as))
	}
}

func (s *Container) setEnv(at value, name string, content Value) {
	if _, taken := s.Env[name]; taken {
		at.errorf("sets %s, and so does env: keep one", name)
	}
	if s.Env == nil {
		s.Env = map[string]Value{}
	}
	s.Env[name] = content
}

func (v value) envValue(as use) Value {
	if v.is(yaml.MappingNode) {
		return v.secret("file", "generate")
	}
	if v.node != nil && !v.present() {
		return Value{Text: v.node.Value} // null and ~ are kept as written, like any other word
	}
	return v.content(as)
}

// secret reads a map with exactly one of the keys.
func (v value) secret(keys ...string) Value {
	fields := v.fields(keys...)
	switch {
	case len(fields) != 1:
	case fields["file"].present():
		return fields["file"].fileValue()
	case fields["generate"].present():
		return Value{Generate: fields["generate"].name("secret"), Secret: true}
	case fields["content"].present():
		return Value{Text: fields["content"].content(asFile).Text, Secret: true}
	}
	v.errorf("must have one of %s", strings.Join(keys, ", "))
	return Value{}
}

func (v value) fileValue() Value {
	file := v.text()
	if !filepath.IsAbs(file) {
		file, _ = filepath.Abs(filepath.Join(filepath.Dir(v.file), file))
	}
	return Value{File: file, Secret: true}
}

func readFiles(_ *draft, s *Container, v value) {
	s.Files = map[string]Value{}
	for key, item := range v.entries() {
		target := s.freePath(key, key.text())
		switch {
		case item.is(yaml.MappingNode):
			s.Files[target] = item.secret("file", "content", "generate")
		case strings.Contains(item.markedText(), "\n"):
			s.Files[target] = Value{Text: item.content(asFile).Text, Secret: true}
		case item.holdsGivenSecret(): // a secret is content, and never the name of a file
			s.Files[target] = item.content(asFile)
		case item.text() == "":
			item.errorf("must name a file, or have {content: TEXT}")
		default:
			s.Files[target] = item.fileValue()
		}
	}
}

func (v value) containerPath(text string) string {
	if !path.IsAbs(text) || path.Clean(text) == "/" {
		v.errorf("%q is not a path in the container, such as /data", text)
	}
	return path.Clean(text)
}

func readHealth(_ *draft, s *Container, v value) {
	fields := v.fields("command", "tcp", "http", "image", "timeout")
	health := cmp.Or(s.Health, &Health{Timeout: time.Minute})
	if timeout := fields["timeout"]; timeout.present() {
		if health.Timeout = timeout.duration(); health.Timeout == 0 {
			timeout.errorf("must be longer than 0")
		}
	}
	delete(fields, "timeout")
	if len(fields) > 0 {
		s.HealthCommand = fields["command"].texts()
	}
	if tcp := fields["tcp"]; tcp.present() {
		health.Port = tcp.port()
	}
	if fields["http"].present() {
		http := fields["http"].fields("port*", "path")
		health.Port, health.Path = http["port"].port(), "/"+strings.TrimPrefix(http["path"].text(), "/")
		if _, err := url.ParseRequestURI(health.Path); err != nil {
			http["path"].errorf("%q is not the path of a URL", health.Path)
		}
	}
	s.ImageHealth = fields["image"].boolean()
	hasCheck := len(s.HealthCommand) > 0 || s.ImageHealth || fields["tcp"].present() || fields["http"].present() || fields["command"].is(yaml.ScalarNode)
	if len(fields) > 1 || !hasCheck {
		v.errorf("must have one of command, tcp, http and image: true")
	}
	s.Health = health
}

func readLogs(_ *draft, s *Container, v value) {
	const least = 8 << 10 // Podman's monitor writes pieces of this size
	maxSize := v.fields("maxSize*")["maxSize"]
	if !maxSize.present() {
		return
	}
	s.LogSize = maxSize.size(0)
	if s.LogSize < least {
		maxSize.errorf("%q is not a size of 8k or more, such as 10m", maxSize.text())
	}
}

// size reads a number of bytes that is 0, or no less than least.
func (v value) size(least int64) int64 {
	text := strings.TrimSpace(v.text())
	if strings.HasSuffix(text, "i") { // as Kubernetes writes it
		text += "B"
	}
	size, err := units.RAMInBytes(text)
	if err != nil || size < 0 {
		v.errorf("%q is not a size such as 512m or 2g", v.text())
	} else if size != 0 && size < least {
		v.errorf("%q is not a size of %dm or more, such as 512m or 2g", v.text(), least>>20)
	}
	return size
}

func readCPUs(_ *draft, s *Container, v value) {
	cpus, err := strconv.ParseFloat(strings.TrimSpace(v.text()), 64)
	if err == nil && (cpus == 0 || cpus >= 0.01 && cpus <= 4096) {
		s.CPUs = cpus
	} else {
		v.errorf("%q is not a number of cores, such as 0.5", v.text())
	}
}

func readLabels(_ *draft, s *Container, v value) {
	s.Labels = map[string]string{}
	for key, item := range v.entries() {
		if s.Labels[key.text()] = item.text(); strings.HasPrefix(key.text(), OwnLabelPrefix) {
			key.errorf("labels that start with %q are the controller's own", OwnLabelPrefix)
		}
	}
}

var capability = regexp.MustCompile(`^[A-Z_]+$`)

func (v value) capabilities() (names []string) {
	for _, item := range v.list() {
		name := strings.TrimPrefix(strings.ToUpper(item.text()), "CAP_")
		if names = append(names, name); !capability.MatchString(name) {
			item.errorf("%q is not a capability such as NET_ADMIN", item.text())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
