package appstore

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"mothership/internal/files"
)

// seedFolder is the folder of an app whose content its data starts with.
const seedFolder = "data"

const templateSuffix = ".template"

// The limits of what an app's data starts with.
const (
	maxSeeds     = 5000
	maxSeedBytes = 64 << 20
)

// A Seed is a file or a folder that an app's data starts with.
type Seed struct {
	// Path is its place in the app's data, such as "data/config/app.ini".
	Path  string
	IsDir bool
	// source is its file in the store.
	source string
}

// Seeds lists what the data of the app in dir starts with, each folder before its content.
func Seeds(dir string) (seeds []Seed, err error) {
	top, err := Path(dir, seedFolder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var size int64
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".gitkeep" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		if len(seeds) >= maxSeeds || size > maxSeedBytes {
			return fmt.Errorf("%s: it holds more than the limit of %d files or %d MiB", top, maxSeeds, maxSeedBytes>>20)
		}
		seed := Seed{Path: strings.TrimPrefix(path, dir+"/"), IsDir: entry.IsDir(), source: path}
		if !seed.IsDir {
			seed.Path = strings.TrimSuffix(seed.Path, templateSuffix)
		}
		seeds = append(seeds, seed)
		return refuseLinks(path)
	})
	return seeds, err
}

// Content reads a file. In a template, each {{NAME}} that has a value is replaced.
func (s Seed) Content(values map[string]string) ([]byte, error) {
	content, err := files.Read(s.source)
	if err != nil || !strings.HasSuffix(s.source, templateSuffix) {
		return content, err
	}
	size := 0
	content = regexp.MustCompile(`\{\{\w+\}\}`).ReplaceAllFunc(content, func(reference []byte) []byte {
		value, known := values[strings.Trim(string(reference), "{}")]
		size += len(value)
		if !known || size > files.MaxSize {
			return reference
		}
		return []byte(value)
	})
	if size > files.MaxSize {
		return nil, fmt.Errorf("%s: filled in, it is larger than the limit of %d MiB", s.source, files.MaxSize>>20)
	}
	return content, nil
}
