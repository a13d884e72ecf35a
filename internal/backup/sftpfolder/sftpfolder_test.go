package sftpfolder

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/pkg/sftp"
)

func connect(t *testing.T, folder string, writable bool) *sftp.Client {
	ours, theirs := net.Pipe()
	go func() { _ = Serve(theirs, folder, writable) }()
	client, err := sftp.NewClientPipe(ours, ours)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestOnlyTheFolderIsServed(t *testing.T) {
	outside := t.TempDir()
	folder, private := filepath.Join(outside, "repository"), filepath.Join(outside, "private")
	for _, err := range []error{os.Mkdir(folder, 0o700), os.WriteFile(private, nil, 0o600), os.Symlink(private, folder+"/link")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	writer, reader := connect(t, folder, true), connect(t, folder, false)
	if _, err := writer.OpenFile("/pack", os.O_WRONLY|os.O_CREATE); err != nil {
		t.Fatal(err)
	}
	if _, err := reader.Open("/pack"); err != nil {
		t.Error(err)
	}
	for _, path := range []string{"../private", "/../private", private, "link"} {
		if _, err := writer.Open(path); err == nil {
			t.Errorf("%s is served", path)
		}
	}
	if _, err := writer.OpenFile("/pack", os.O_WRONLY|os.O_TRUNC); err == nil {
		t.Error("a file is overwritten")
	}
	if _, err := reader.Create("/new"); err == nil || reader.Remove("/pack") == nil {
		t.Error("a reader changes the folder")
	}
}
