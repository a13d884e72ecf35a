package world

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"mothership/tests/harness"
)

// A checkpoint is the world's files and the state of its doubles at one time.
type checkpoint struct {
	files   map[string]*keptFile
	devices []func()
	podman  func() error
}

type keptFile struct {
	mode fs.FileMode
	// content is a link's target too.
	content []byte
	// changed is the time of the inode's last change, while the file is known to be as kept.
	changed syscall.Timespec
}

func changeTime(info fs.FileInfo) syscall.Timespec { return info.Sys().(*syscall.Stat_t).Ctim }

// walk visits all that a command may change. Sockets and the remotes are left out.
func (w *World) walk(visit func(path string, info fs.FileInfo) error) {
	harness.Must(w.T, filepath.Walk(w.Dir, func(path string, info fs.FileInfo, err error) error {
		switch {
		case os.IsNotExist(err) || err == nil && info.Mode()&fs.ModeSocket != 0:
			return nil
		case err != nil:
			return err
		case path == w.Path("remotes") || path == w.Path("run"):
			return filepath.SkipDir
		}
		return visit(path, info)
	}))
}

func (w *World) keep() *checkpoint {
	c := &checkpoint{files: map[string]*keptFile{}, podman: w.podman.Keep()}
	w.walk(func(path string, info fs.FileInfo) (err error) {
		file := &keptFile{mode: info.Mode(), changed: changeTime(info)}
		if c.files[path] = file; info.Mode().IsRegular() {
			file.content, err = os.ReadFile(path)
		} else if !info.IsDir() {
			var target string
			target, err = os.Readlink(path)
			file.content = []byte(target)
		}
		return err
	})
	sections := maps.Clone(w.Proxmox.Sections)
	c.devices = []func(){
		keepDouble(w.Proxmox.Device, w.Proxmox), keepDouble(w.UniFi.Device, w.UniFi), keepDouble(w.RouterOS.Device, w.RouterOS),
		keepDouble(w.Firewall.Device, w.Firewall), keepDouble(w.authentik.Device, w.authentik),
		func() { // the routes hold on to these maps
			for path, section := range sections {
				clear(section)
				maps.Copy(section, w.Proxmox.Sections[path])
			}
			w.Proxmox.Sections = sections
		},
	}
	return c
}

// restore undoes all since a checkpoint. The watcher is stopped if it would notice.
func (w *World) restore(c *checkpoint) {
	if _, changes := w.podman.Counts(); changes != w.podmanChanges || c != w.at {
		w.stopWatcher()
		harness.Must(w.T, c.podman())
		_, w.podmanChanges = w.podman.Counts()
	}
	w.at = c
	for _, restore := range c.devices {
		restore()
	}
	missing := maps.Clone(c.files)
	w.walk(func(path string, info fs.FileInfo) error {
		if file := c.files[path]; file != nil && file.mode == info.Mode() && (info.IsDir() || file.changed == changeTime(info)) {
			delete(missing, path)
			return nil
		}
		if strings.Contains(path, "/.state/topologies/") {
			w.stopWatcher()
		}
		if err := os.RemoveAll(path); err != nil || !info.IsDir() {
			return err
		}
		return filepath.SkipDir
	})
	for _, path := range slices.Sorted(maps.Keys(missing)) {
		harness.Must(w.T, missing[path].write(path))
	}
}

func (f *keptFile) write(path string) (err error) {
	switch {
	case f.mode.IsDir():
		if err = os.Mkdir(path, 0o700); err == nil {
			err = os.Chmod(path, f.mode)
		}
	case f.mode.IsRegular():
		if err = os.WriteFile(path, f.content, 0o600); err == nil {
			err = os.Chmod(path, f.mode)
		}
	default:
		err = os.Symlink(string(f.content), path)
	}
	if err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err == nil {
		f.changed = changeTime(info)
	}
	return err
}

func keepDouble[T any](device *harness.Device, double *T) (restore func()) {
	var kept reflect.Value
	device.Edit(func() { kept = clone(reflect.ValueOf(*double)) })
	return func() { device.Edit(func() { *double = clone(kept).Interface().(T) }) }
}

// clone copies all that is exported, in depth. A double's server stays the same one.
func clone(v reflect.Value) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	if out.Set(v); v.IsZero() || v.Type() == reflect.TypeFor[*harness.Device]() {
		return out
	}
	switch v.Kind() {
	case reflect.Pointer:
		out.Set(clone(v.Elem()).Addr())
	case reflect.Interface:
		out.Set(clone(v.Elem()))
	case reflect.Map:
		out.Set(reflect.MakeMapWithSize(v.Type(), v.Len()))
		for key, value := range v.Seq2() {
			out.SetMapIndex(key, clone(value))
		}
	case reflect.Slice:
		out.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			out.Index(i).Set(clone(v.Index(i)))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if out.Field(i).CanSet() {
				out.Field(i).Set(clone(v.Field(i)))
			}
		}
	}
	return out
}
