// Package secret reads what a topology's secret values stand for, and makes those that are generated.
package secret

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// Content returns a value of the named topology. A whole file keeps every byte; a variable loses the line ending of its file.
// A generated value is made once, and outlives the topology as its volumes do.
func Content(ctx context.Context, root site.Root, name string, v topology.Value, wholeFile, create bool) (string, error) {
	switch {
	case v.Generate != "":
		if err := site.CheckName("secret", v.Generate); err != nil {
			return "", err
		}
		return Random(ctx, root, Path(root, name, v.Generate), create)
	case v.File != "" && wholeFile:
		raw, err := files.Read(v.File)
		return string(raw), err
	case v.File != "":
		return files.ReadSecret(v.File)
	}
	return v.Text, nil
}

// Path is the file of a topology's {generate: name}.
func Path(root site.Root, topology, name string) string { return root.State("secrets", topology, name) }

// Random returns the random text in a file. One that is missing is made up, and with create also kept.
func Random(ctx context.Context, root site.Root, path string, create bool) (string, error) {
	text, err := files.ReadSecret(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	if text = rand.Text(); !create {
		return text, nil
	}
	lock, err := files.WaitLock(ctx, root.LockFile("secrets"), files.Exclusive)
	if err != nil {
		return "", err
	}
	defer lock.Release()
	if files.Exists(path) {
		return files.ReadSecret(path)
	}
	if err := errors.Join(files.MakeDir(root.State("secrets"), 0o700), files.MakeDir(filepath.Dir(path), 0o700)); err != nil {
		return "", err
	}
	return text, files.Write(path, []byte(text+"\n"), files.Private)
}
