// Package secret owns .state/secrets: the values that are generated for a topology, and those that are given to a module.
// Each is one file with mode 0600. The package also reads what a topology's secret values stand for.
package secret

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

// Content returns a value of the named topology. A whole file keeps every byte; a variable loses the line ending of its file.
// A generated value is made once, and outlives the topology as its volumes do.
func Content(ctx context.Context, root site.Root, name string, v topology.Value, wholeFile, create bool) (text string, err error) {
	switch {
	case v.Generate != "":
		if err := site.CheckName("secret", v.Generate); err != nil {
			return "", err
		}
		return Random(ctx, root, Path(root, name, v.Generate), create)
	case FileOf(root, name, v) != "":
		return readGiven(FileOf(root, name, v))
	case v.File != "" && wholeFile:
		raw, err := files.Read(v.File)
		return string(raw), err
	case v.File != "":
		return files.ReadSecret(v.File)
	}
	text = v.Fill(func(part topology.Value) string {
		content, problem := Content(ctx, root, name, part, false, create)
		err = errors.Join(err, problem)
		return content
	})
	return text, err
}

func readGiven(file string) (string, error) {
	text, err := topology.ReadGivenSecret(file)
	if module, name, _ := topology.GivenSecret(file); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is gone: restore it, or run 'mothership secret set %s %s'", file, module, name)
	}
	return text, err
}

// FileOf returns the file of this site in which a value of the named topology is kept, or "" if it is not ours to write.
func FileOf(root site.Root, name string, v topology.Value) string {
	if v.Generate != "" {
		return Path(root, name, v.Generate)
	}
	if module, variable, ok := topology.GivenSecret(v.File); ok { // the config root may have moved
		return GivenPath(root, module, variable)
	}
	return ""
}

// GivenPath is the file of a secret that was given to a module.
func GivenPath(root site.Root, module, name string) string {
	return root.State("secrets", topology.GivenSecrets, module, name)
}

// Write keeps a value in its file. Only the user can read it, or list the folders above it.
func Write(root site.Root, path, value string) error {
	if err := errors.Join(files.MakeDir(root.State("secrets"), 0o700), files.MakeDir(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return files.Write(path, []byte(value+"\n"), files.Private)
}

// WriteConverted keeps a value that a converted release gives a secret, and returns its file.
// Each value has a file of its own, so neither a preview nor a release that fails changes what runs.
func WriteConverted(root site.Root, module, name, value string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		path := GivenPath(root, module, fmt.Sprint(name, "~", number))
		content, err := files.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, Write(root, path, value)
		}
		if err != nil || string(content) == value+"\n" {
			return path, err
		}
	}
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
	return text, Write(root, path, text)
}
