// Package sftpfolder serves one folder over SFTP, as far as restic needs that. No request leads outside the folder, also through a link.
package sftpfolder

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"

	"github.com/pkg/sftp"
)

// Serve answers requests until the connection ends.
func Serve(connection io.ReadWriteCloser, folder string, writable bool) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	h := handler{root, writable}
	return sftp.NewRequestServer(connection, sftp.Handlers{FileGet: h, FilePut: h, FileCmd: h, FileList: h}).Serve()
}

type handler struct {
	root     *os.Root
	writable bool
}

// within turns the path of a request, which the library has made whole and clean, into one for the root.
func within(path string) string { return "." + path }

func (h handler) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	return h.root.Open(within(r.Filepath))
}

// Filewrite makes only new files, since restic never changes one.
func (h handler) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	if !h.writable {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	file, err := h.root.OpenFile(within(r.Filepath), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return durableFile{file}, err
}

// A durableFile is on the disk once it is closed.
type durableFile struct{ *os.File }

func (f durableFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

func (h handler) Filecmd(r *sftp.Request) error {
	if !h.writable {
		return sftp.ErrSSHFxPermissionDenied
	}
	switch name := within(r.Filepath); r.Method {
	case "Mkdir":
		return h.root.Mkdir(name, 0o700)
	case "Remove", "Rmdir":
		return h.root.Remove(name)
	case "Rename": // the library takes a POSIX rename here too
		return cmp.Or(h.root.Rename(name, within(r.Target)), h.sync(path.Dir(r.Target)))
	case "Setstat":
		if r.AttrFlags().Permissions {
			return h.root.Chmod(name, r.Attributes().FileMode().Perm())
		}
	}
	return sftp.ErrSSHFxOpUnsupported
}

func (h handler) sync(folder string) error {
	dir, err := h.root.Open(within(folder))
	if err != nil {
		return err
	}
	return durableFile{dir}.Close()
}

func (h handler) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	if r.Method != "List" {
		info, err := h.root.Stat(within(r.Filepath))
		return listing{info}, err
	}
	dir, err := h.root.Open(within(r.Filepath))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdir(0)
	return listing(entries), err
}

type listing []os.FileInfo

func (l listing) ListAt(page []os.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(page, l[offset:]), nil
}
