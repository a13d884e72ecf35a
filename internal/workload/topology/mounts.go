package topology

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

func readMounts(d *draft, s *Container, v value) {
	for key, item := range v.entries() {
		volume, target := key, item
		if path.IsAbs(key.text()) {
			volume, target = item, key
		}
		if path.IsAbs(volume.text()) || strings.HasPrefix(volume.text(), ".") {
			key.errorf("is a folder of the host, and no volume: use bindMounts, a container:volume or files")
			continue
		}
		text, options := cutOptions(target.text())
		if slices.Contains(options, OptionNoSnapshot) {
			d.mark(volume.text(), Untouched)
		}
		if slices.Contains(options, OptionNoBackup) {
			d.noBackup = append(d.noBackup, volume.text())
		}
		s.Mounts = append(s.Mounts, Mount{volume.text(), s.freePath(target, text), slices.Contains(options, "ro")})
		d.volumesAt[volume.text()] = volume
	}
	slices.SortFunc(s.Mounts, func(a, b Mount) int { return cmp.Compare(a.Path, b.Path) })
}

// cutOptions takes a volume's options off its path. A colon with anything else behind it is part of the path.
func cutOptions(text string) (target string, options []string) {
	at := strings.LastIndex(text, ":")
	options = splitOptions(text[at+1:])
	unknown := func(option string) bool {
		return !slices.Contains([]string{"ro", "rw", OptionSnapshot, OptionNoSnapshot, OptionNoBackup}, option)
	}
	if at < 0 || slices.ContainsFunc(options, unknown) {
		return text, nil
	}
	return text[:at], options
}

// freePath reads a path in the container at which nothing is mounted yet.
func (s *Container) freePath(at value, text string) string {
	target := at.containerPath(text)
	if _, isFile := s.Files[target]; isFile || s.Covers(target) || slices.ContainsFunc(s.Mounts, func(other Mount) bool { return other.Path == target }) {
		at.errorf("something else is mounted at %s", target)
	}
	return target
}

var bindOptions = strings.Fields("ro rw z Z private rprivate shared rshared slave rslave snapshot nosnapshot nobackup")

// readBinds takes no relative path: a module's folder changes with its releases, and data must not.
func readBinds(d *draft, s *Container, v value) {
	s.Binds = map[string]Bind{}
	for key, item := range v.entries() {
		source, options, _ := strings.Cut(item.text(), ":")
		if !path.IsAbs(source) {
			item.errorf("%q is not a whole path on the host, such as /srv/photos; for a file beside the topology, use files", source)
		}
		bind := Bind{Source: path.Clean(source)}
		for _, option := range splitOptions(options) {
			switch {
			case !slices.Contains(bindOptions, option):
				item.errorf("%q after the colon is none of %v", option, bindOptions)
			case option == OptionNoBackup:
				d.noBackup = append(d.noBackup, bind.Source)
			case option == OptionNoSnapshot:
				d.mark(bind.Source, Untouched)
			case option == OptionSnapshot && d.cares[bind.Source] == "":
				d.mark(bind.Source, Own)
			case option != "rw" && option != OptionSnapshot:
				bind.Options = append(bind.Options, option)
			}
		}
		s.Binds[s.freePath(key, key.text())] = bind
	}
}

func readTmpfs(_ *draft, s *Container, v value) {
	s.Tmpfs = map[string][]string{}
	for key, item := range v.entries() {
		s.Tmpfs[s.freePath(key, key.text())] = splitOptions(item.text())
	}
}

func splitOptions(text string) []string {
	return slices.Compact(slices.Sorted(strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' })))
}

// Covers reports whether a folder of the host, or memory, is mounted at just that path.
func (d Definition) Covers(target string) bool {
	_, bound := d.Binds[target]
	_, inMemory := d.Tmpfs[target]
	return bound || inMemory
}

// WrittenFolders lists the paths of the host that a container can write to.
func (d Definition) WrittenFolders() (paths []string) {
	for _, bind := range d.Binds {
		if !bind.ReadOnly() {
			paths = append(paths, bind.Source)
		}
	}
	return paths
}

// Within reports whether a path is a folder, or lies below it.
func Within(inner, folder string) bool { return strings.HasPrefix(inner+"/", path.Clean(folder)+"/") }
