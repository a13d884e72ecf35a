package topology

import (
	"cmp"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// processFields say how a container's process is started, and what it may do.
func processFields() []field[Container] {
	type f = field[Container]
	return []f{
		{"entrypoint", "Replaces the image's entry point, and drops its command. [] is none.", listOf(textSchema), func(_ *draft, s *Container, v value) {
			if s.Entrypoint = v.texts(); s.Entrypoint == nil {
				s.Entrypoint = []string{""}
			}
		}},
		{"workingDir", "The folder that it starts in.", textSchema, func(_ *draft, s *Container, v value) {
			if s.WorkingDir = v.text(); !path.IsAbs(s.WorkingDir) {
				v.errorf("%q is not a path in the container, such as /srv", s.WorkingDir)
			}
		}},
		{"init", "Run it under a small init, which passes signals on.", booleanSchema, func(_ *draft, s *Container, v value) { s.Init = v.boolean() }},
		{"stopSignal", "The signal that asks it to stop, such as SIGINT.", textSchema, readStopSignal},
		{"groupAdd", "Further groups of its user.", listOf(textSchema), func(_ *draft, s *Container, v value) { s.GroupAdd = v.set() }},
		{"shmSize", "The size of /dev/shm, such as 128m.", textSchema, func(_ *draft, s *Container, v value) { s.ShmSize = v.size(0) }},
		{"pidsLimit", "The most processes that it may have; -1 is no limit.", textSchema, func(_ *draft, s *Container, v value) {
			s.PidsLimit = int64(v.number(-1, 1<<22))
		}},
		{"ulimits", "A limit's name, such as nofile, to NUMBER or SOFT:HARD; -1 is no limit.", mapOf(textSchema), readUlimits},
		{"sysctls", "Kernel settings of its own namespaces.", mapOf(textSchema), func(_ *draft, s *Container, v value) { s.Sysctls = v.textMap() }},
		{"securityOpt", "no-new-privileges, seccomp=PATH, apparmor=NAME, label=OPTION or systempaths=unconfined.", listOf(textSchema), readSecurityOptions},
		{"privileged", "Give it all that root has on the host.", booleanSchema, func(_ *draft, s *Container, v value) { s.Privileged = v.boolean() }},
		{"devices", "Devices of the host, as HOST or HOST:CONTAINER:PERMISSIONS, or by CDI name, such as nvidia.com/gpu=all.", listOf(textSchema),
			func(_ *draft, s *Container, v value) { s.Devices = v.set() }},
	}
}

// addressFields say what a container is called, and how it finds others.
func addressFields() []field[Container] {
	type f = field[Container]
	return []f{
		{"aliases", "Further names on its networks.", listOf(textSchema), func(_ *draft, s *Container, v value) {
			for _, item := range v.list() {
				item.name("host")
			}
			s.Aliases = v.set()
		}},
		{"hostname", "What it calls itself.", textSchema, func(_ *draft, s *Container, v value) { s.Hostname = v.name("host") }},
		{"dns", "Name servers, by address.", listOf(textSchema), func(_ *draft, s *Container, v value) {
			for _, item := range v.list() {
				s.DNS = append(s.DNS, item.address())
			}
		}},
		{"extraHosts", "A name to an address, or to host-gateway.", mapOf(textSchema), func(_ *draft, s *Container, v value) {
			s.ExtraHosts = map[string]string{}
			for key, item := range v.entries() {
				if name := key.name("host"); item.text() == HostGateway {
					s.ExtraHosts[name] = HostGateway
				} else {
					s.ExtraHosts[name] = item.address()
				}
			}
		}},
		{"address", "A fixed address within the subnet of one of its networks, or a list of such.", anyOf(textSchema, listOf(textSchema)),
			func(d *draft, _ *Container, v value) { d.addressesAt = v.oneOrList() }},
		{"networkMode", "host shares the host's network, container:NODE shares that node's, and none gives it none.", textSchema, readNetworkMode},
		{"route", "Serve a port through the proxy, with HTTPS. access is private (the default) or public. tls says that the port speaks HTTPS.",
			record("port*", textSchema, "host", textSchema, "access", textSchema, "tls", booleanSchema), readRoute},
	}
}

// set reads a list whose order means nothing.
func (v value) set() []string { return slices.Compact(slices.Sorted(slices.Values(v.texts()))) }

func (v value) address() string {
	address, err := netip.ParseAddr(strings.TrimSpace(v.text()))
	if err != nil {
		v.errorf("%q is not an IP address", v.text())
	}
	return address.String()
}

func readStopSignal(_ *draft, s *Container, v value) {
	text := strings.ToUpper(strings.TrimSpace(v.text()))
	number, _ := strconv.ParseUint(text, 10, 6)
	if s.StopSignal = cmp.Or(syscall.Signal(number), unix.SignalNum("SIG"+strings.TrimPrefix(text, "SIG"))); s.StopSignal == 0 {
		v.errorf("%q is not a signal such as SIGINT, or its number", v.text())
	}
}

var ulimitNames = strings.Fields("nofile nproc memlock core stack cpu data fsize locks msgqueue nice rss rtprio rttime sigpending")

func readUlimits(_ *draft, s *Container, v value) {
	s.Ulimits = map[string]Ulimit{}
	for key, item := range v.entries() {
		softText, hardText, _ := strings.Cut(strings.TrimSpace(item.text()), ":")
		soft, softErr := strconv.ParseInt(softText, 10, 64)
		hard, hardErr := strconv.ParseInt(cmp.Or(hardText, softText), 10, 64)
		if softErr != nil || hardErr != nil || min(soft, hard) < -1 || uint64(soft) > uint64(hard) {
			item.errorf("%q is not a number, or SOFT:HARD with the smaller first", item.text())
		}
		s.Ulimits[key.oneOf("limit", ulimitNames)] = Ulimit{soft, hard}
	}
}

// securityOptions are the values that each option takes.
var securityOptions = map[string]*regexp.Regexp{
	"no-new-privileges": regexp.MustCompile(`^(?i:|true|false)$`),
	"seccomp":           regexp.MustCompile(`^(unconfined|/.+)$`),
	"apparmor":          regexp.MustCompile(`.`),
	"label":             regexp.MustCompile(`^(disable|(user|role|type|level|filetype):.+)$`),
	"systempaths":       regexp.MustCompile(`^unconfined$`),
}

// SplitSecurityOption reads NAME, NAME=VALUE or NAME:VALUE, and reports whether a topology takes it.
func SplitSecurityOption(option string) (name, setting string, ok bool) {
	if name = option; strings.ContainsAny(option, "=:") {
		at := strings.IndexAny(option, "=:")
		name, setting = option[:at], option[at+1:]
	}
	return name, setting, securityOptions[name] != nil && securityOptions[name].MatchString(setting)
}

func readSecurityOptions(_ *draft, s *Container, v value) {
	for _, item := range v.list() {
		switch name, setting, ok := SplitSecurityOption(item.text()); {
		case !ok:
			item.errorf("%q is not one of %v with a value that it takes; a seccomp profile needs its whole path", item.text(), slices.Sorted(maps.Keys(securityOptions)))
		case name == "no-new-privileges":
			s.NoNewPrivileges = !strings.EqualFold(setting, "false")
		case name == "seccomp":
			s.Seccomp = setting
		case name == "apparmor":
			s.AppArmor = setting
		case name == "label":
			s.SELinux = append(s.SELinux, setting)
		default:
			s.Unmasked = true
		}
	}
}
