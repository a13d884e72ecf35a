package kube

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"mothership/internal/workload/carry"
	"mothership/internal/workload/topology"
)

// DataFolder is where the data lies in a claim that we apply.
const DataFolder = "data"

// DataLabel names, on a pod that mounts a claim, its topology.
const DataLabel = "mothership.data"

// KeepWithData puts a pod on the node of all others that mount a claim of the topology. One pod can then copy all its claims at once.
func KeepWithData(topology string, labels, spec Object) {
	mark := Object{DataLabel: label(topology)}
	maps.Copy(labels, mark)
	term := Object{"labelSelector": Object{"matchLabels": mark}, "topologyKey": "kubernetes.io/hostname"}
	spec["affinity"] = Object{"podAffinity": Object{"requiredDuringSchedulingIgnoredDuringExecution": []Object{term}}}
}

// mount adds a source at a path, and returns the mount. A source that is mounted twice is one volume of the pod.
func (p *pod) mount(target, kind string, source Object, readOnly bool) Object {
	i := slices.IndexFunc(p.volumes, func(v Object) bool { return kind != "emptyDir" && fmt.Sprint(v[kind]) == fmt.Sprint(source) })
	if i < 0 {
		i, p.volumes = len(p.volumes), append(p.volumes, Object{"name": fmt.Sprint("v", len(p.volumes)), kind: source})
	}
	mount := Object{"name": p.volumes[i]["name"], "mountPath": target}
	set(mount, "readOnly", readOnly)
	p.mounts = append(p.mounts, mount)
	return mount
}

func (p *pod) storage() {
	c := p.left
	if c.Postgres {
		p.databaseMount()
	}
	for _, mount := range carry.Take(&c.Mounts) {
		added := p.mount(mount.Path, "persistentVolumeClaim", Object{"claimName": label(mount.Volume)}, mount.ReadOnly)
		if p.options.Exact { // the top of a claim may hold a lost+found, where PostgreSQL does not start
			added["subPath"] = DataFolder
		}
	}
	binds, tmpfs, files := carry.Take(&c.Binds), carry.Take(&c.Tmpfs), carry.Take(&c.Files)
	for _, target := range slices.Sorted(maps.Keys(binds)) {
		p.mount(target, "hostPath", Object{"path": binds[target].Source}, binds[target].ReadOnly())
		if p.options.Exact {
			p.refuse("%s: bindMounts: a pod may move to a node that lacks %s: use a volume, or files", p.name, binds[target].Source)
		} else {
			p.note("%s: %s must be on the node that runs it", p.name, binds[target].Source)
		}
	}
	for _, target := range slices.Sorted(maps.Keys(tmpfs)) {
		memory := Object{"medium": "Memory"}
		for _, option := range tmpfs[target] {
			if size, err := units.RAMInBytes(strings.TrimPrefix(option, "size=")); err == nil {
				memory["sizeLimit"] = size
			} else if option != "ro" && option != "rw" {
				p.lose("%s: the option %s of %s is not carried over", p.name, option, target)
			}
		}
		p.mount(target, "emptyDir", memory, slices.Contains(tmpfs[target], "ro"))
	}
	if c.ShmSize > 0 {
		p.mount("/dev/shm", "emptyDir", Object{"medium": "Memory", "sizeLimit": carry.Take(&c.ShmSize)}, false)
	}
	for _, target := range []string{"/tmp", "/var/tmp"} { // as Podman does
		if c.ReadOnly && !slices.ContainsFunc(p.mounts, func(m Object) bool { return m["mountPath"] == target }) {
			p.mount(target, "emptyDir", Object{"medium": "Memory"}, false)
		}
	}
	for _, target := range slices.Sorted(maps.Keys(files)) {
		key := p.secretKey(p.name, target, secretUse{files[target], true})
		p.mount(target, "secret", Object{"secretName": p.secretName()}, true)["subPath"] = key
	}
}

// databaseMount puts a database's data on a claim. The image cannot be asked where that is, so the place is fixed.
func (p *pod) databaseMount() {
	c, at := p.left, topology.PostgresData
	if topology.MajorInTag(c.Image) >= 18 {
		at = path.Dir(at)
	}
	data := path.Clean(cmp.Or(c.Env["PGDATA"].Text, at))
	holds := func(target string) bool { return topology.Within(data, target) }
	if c.DataVolume == "" {
		if slices.ContainsFunc(slices.Sorted(maps.Keys(c.Binds)), holds) || slices.ContainsFunc(c.Mounts, func(m topology.Mount) bool { return holds(m.Path) }) {
			return
		}
		if p.options.Exact {
			p.refuse("%s: name the volume of its data with dataVolume", p.name)
		}
		c.DataVolume = label(p.name) + "-data"
		p.claim(c.DataVolume)
	}
	if !holds(at) {
		at = data
	}
	if data == topology.PostgresData {
		c.Env["PGDATA"] = topology.Value{Text: data}
	}
	if mount := (topology.Mount{Volume: carry.Take(&c.DataVolume), Path: at}); !slices.Contains(c.Mounts, mount) {
		c.Mounts = append(c.Mounts, mount)
	}
}
