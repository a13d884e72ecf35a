package podmansim

import (
	"path/filepath"
	"slices"
)

// A Behaviour is what an image does each time that a container of it starts, such as a migration.
// folders maps each path that the container can write to its folder on this machine. The result goes into the container's log.
// It runs while the Podman answers nobody.
type Behaviour func(folders map[string]string) (printed string)

// OnStart gives a behaviour to the image that has a name now. The behaviour stays with that image if the name moves.
func (s Sim) OnStart(name string, behaviour Behaviour) {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	s.p.image(name).onStart = behaviour
}

// Break makes an image's containers exit soon after each later start.
func (s Sim) Break(name string) {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	s.p.image(name).life = "0.05"
}

// VolumeFolder is where a volume's files are, while it exists.
func (s Sim) VolumeFolder(name string) string { return s.p.volumeFolder(name) }

func (p *podman) volumeFolder(name string) string { return filepath.Join(p.storage, name, "_data") }

// PruneImages is 'podman image prune': it removes the images without a name that no container uses.
// With all, as with --all, it removes those with a name too.
func (s Sim) PruneImages(all bool) {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	s.p.images = slices.DeleteFunc(s.p.images, func(i *image) bool { return (all || len(i.names) == 0) && !s.p.isUsed(i) })
}

// LimitCopier makes the kernel refuse each write of a later copier past a size of file; 0 ends the limit.
// The copier gets EFBIG in the middle of a copy. Unlike with a full disk, it gets no ENOSPC, and it still sees free room.
func (s Sim) LimitCopier(bytes uint64) {
	s.p.mu.Lock()
	defer s.p.mu.Unlock()
	s.p.fileLimit = bytes
}

// SetVersion changes the version that Podman gives. It behaves as before.
func (s Sim) SetVersion(version string) { s.p.version.Store(&version) }
