package generation

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// An Importer runs compose-importer.
type Importer struct {
	Convert func(conversion.Request) (conversion.Answer, error)
	// Identity changes when the program is replaced.
	Identity func() string
}

// WithImporter lets the store read releases whose topology has to be converted.
func (s *Store) WithImporter(importer Importer) *Store {
	s.importer = importer
	return s
}

// requestFor is the one place that says where a release's topology comes from. converts is false if that is a topology.yaml, or if there is none.
func (s *Store) requestFor(m module.Module, dir string) (request conversion.Request, converts bool) {
	request = conversion.Request{Protocol: conversion.Protocol, Name: m.Name, Kept: filepath.Join(conversionDir(s.root, m.Name), "kept")}
	request.Kind, request.File = sourceOf(m, dir)
	request.Allow = m.Fields.Strings(module.AllowField)
	request.Variables = map[string]string{}
	for name, value := range m.Fields.Object(topology.VariablesField).All() {
		if text, isScalar := jsondoc.Scalar(value); isScalar {
			request.Variables[name] = text
		} else if topology.ReferredFile(value) != "" {
			request.Secrets = append(request.Secrets, name)
		}
	}
	slices.Sort(request.Secrets)
	return request, request.File != ""
}

// sourceOf finds the file that is converted, or returns "".
func sourceOf(m module.Module, dir string) (kind conversion.Kind, file string) {
	switch {
	case !slices.Contains(m.Dependencies(), topology.Service):
		return "", ""
	case m.FromStore():
		return conversion.App, filepath.Join(dir, appstore.ComposeFile)
	case m.IsComposeProject():
		return conversion.Compose, filepath.Join(dir, m.Doc.String(module.FileField))
	case files.Exists(filepath.Join(dir, topology.FileName)):
		return "", ""
	}
	return conversion.Compose, module.ComposeFileIn(dir)
}

// settingsOf identifies what a request takes from the module's config.
func settingsOf(request conversion.Request) string {
	request.File, request.Copy, request.Kept = "", "", ""
	return digestOf(request)
}

func digestOf(value any) string {
	text, _ := json.Marshal(value) // it is plain data
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// A converted is the outcome of one conversion. The last of a module's checkout is kept, so that a night without a change starts no importer.
type converted struct {
	// Key covers the request and the importer. Inputs has a digest of each file that the answer depends on.
	Key    string            `json:"key"`
	Inputs map[string]string `json:"inputs"`
	// Tree names the folder of the topology. It is "" if Findings refuse the release.
	Tree     string       `json:"tree,omitempty"`
	Findings finding.List `json:"findings,omitempty"`
}

func conversionDir(root site.Root, name string) string {
	return root.State("generations", "converted", name)
}

func lastConversionFile(root site.Root, name string) string {
	return filepath.Join(conversionDir(root, name), "last.json")
}

func lastConversion(root site.Root, name string) (last converted) {
	_, _ = files.ReadJSON(lastConversionFile(root, name), &last) // one that cannot be read is made again
	return last
}

// inputDigest also tells a file that is missing from one that cannot be read.
func inputDigest(path string) string {
	content, err := files.Read(path)
	if err != nil {
		return err.Error()
	}
	return digestOf(content)
}

func (s *Store) isFresh(last converted, key string) bool {
	for path, digest := range last.Inputs {
		if inputDigest(path) != digest {
			return false
		}
	}
	return last.Key == key && (last.Tree == "" || files.Exists(s.treePath(last.Tree)))
}

// convertCheckout gives a source its topology, if that has to be converted. It returns the files that were read for it.
// A refusal stays in the source, since a release that cannot run must not keep the module from being stopped or rolled back.
func (s *Store) convertCheckout(m module.Module, source *Source) (inputs []string) {
	request, converts := s.requestFor(m, source.Dir)
	if !converts {
		return nil
	}
	last, key := lastConversion(s.root, m.Name), digestOf([]any{request, s.importer.Identity()})
	if !s.isFresh(last, key) {
		var err error
		if last, err = s.convertAnew(request, key, source); err != nil {
			last.Findings.Add(err)
		}
	}
	source.Findings, source.ConvertedWith = last.Findings, settingsOf(request)
	if last.Findings.Err() == nil {
		source.Converted = last.Tree
	}
	return append(slices.Collect(maps.Keys(last.Inputs)), request.File)
}

func (s *Store) convertAnew(request conversion.Request, key string, source *Source) (converted, error) {
	result, keep, err := s.convert(request)
	if err == nil {
		err = files.MakeDir(conversionDir(s.root, request.Name), 0o700)
	}
	for _, path := range keep {
		err = cmp.Or(err, keepCopy(path, request.KeptCopy(path), source.all.has(path)))
	}
	if err != nil {
		return result, err
	}
	result.Key = key
	return result, files.WriteJSON(lastConversionFile(s.root, request.Name), result, files.Private)
}

// keepCopy copies a file that git does not track. A release may delete one that git tracks, so no copy may stand in for that.
func keepCopy(path, copied string, tracked bool) error {
	if tracked {
		return files.Remove(copied)
	}
	content, err := files.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return files.Write(copied, content, files.Private)
}

// convert asks the importer, and stores the topology and its secrets. Nothing that a generation uses is overwritten.
func (s *Store) convert(request conversion.Request) (result converted, keep []string, err error) {
	answer, err := s.importer.Convert(request)
	if err != nil {
		return result, nil, err
	}
	result = converted{Findings: answer.Findings, Inputs: map[string]string{}}
	for _, path := range answer.Inputs {
		result.Inputs[path] = inputDigest(path)
	}
	if answer.Findings.Err() != nil {
		return result, nil, nil
	}
	variables := map[string]map[string]string{}
	for name, value := range answer.Secrets {
		path, err := secret.WriteConverted(s.root, request.Name, name, value)
		if err != nil {
			return result, nil, err
		}
		variables[name], result.Inputs[path] = map[string]string{"file": path}, inputDigest(path)
	}
	declared, _ := json.Marshal(variables) // both are plain data, and JSON is YAML too
	needs, _ := json.Marshal(answer.Needs)
	contents := map[string][]byte{topology.FileName: fmt.Appendf(nil, "%svariables: %s\n", answer.Topology, declared), conversion.NeedsFile: needs}
	maps.Copy(contents, answer.Files)
	result.Tree, err = s.writeContents(contents)
	return result, answer.Keep, err
}

// writeContents stores files by their relative paths, as a copy like any other.
func (s *Store) writeContents(contents map[string][]byte) (name string, err error) {
	if err := s.beginWriting(context.Background()); err != nil { // it waits only while another command deletes old copies
		return "", err
	}
	name = digestOf(contents)
	return name, s.publish(name, func(draft string) (err error) {
		for path, content := range contents {
			err = cmp.Or(err, files.Write(filepath.Join(draft, path), content, files.Private))
		}
		return err
	})
}

// Configure returns a generation's files and their place for another config. A converted topology follows the module's variables.
func (s *Store) Configure(m module.Module, f Files, place Place) (Files, Place, error) {
	request, converts := s.requestFor(m, place.Dir)
	if !converts || place.Dir == "" || settingsOf(request) == f.ConvertedWith {
		return f, place, nil
	}
	request.Copy = place.Copy
	result, _, err := s.convert(request)
	if err != nil {
		return f, place, err
	}
	f.Converted, f.ConvertedWith, place.Converted = result.Tree, settingsOf(request), s.ConvertedDir(Files{Converted: result.Tree})
	return f, place, result.Findings.Err()
}

// ConvertedDir is the folder of a release's converted topology, or "".
func (s *Store) ConvertedDir(f Files) string {
	if f.Converted == "" {
		return ""
	}
	return s.treePath(f.Converted)
}

// TopologyDir is the folder from which the topology of the release in a checkout is read. It is "" if the findings refuse the release.
func (s *Store) TopologyDir(m module.Module, dir string) (string, finding.List) {
	if _, file := sourceOf(m, dir); file == "" {
		return dir, nil
	}
	source, err := s.Checkout(m, dir)
	if err != nil {
		var found finding.List
		found.Add(err)
		return "", found
	}
	return s.ConvertedDir(source.Files), source.Findings
}

// Compile compiles a module's topology as its checkout has it.
func (s *Store) Compile(m module.Module) (g engine.Graph, found finding.List) {
	dir, err := m.Dir(s.site)
	if err != nil {
		found.Errorf(module.File(m.Name), "", "%s", err)
		return g, found
	}
	if dir, found = s.TopologyDir(m, dir); found.Err() != nil {
		return g, found
	}
	g, compiled := topology.OfModuleIn(dir, m)
	return g, append(found, compiled...)
}

// MakeFolders makes the folders that a converted release mounts, as Compose does.
// One that the release before it had too is not made again: an empty folder would stand in for lost data.
func (s *Store) MakeFolders(next, before Files) error {
	if next.Converted == before.Converted {
		return nil
	}
	had, _ := conversion.ReadNeeds(s.ConvertedDir(before)) // without them, each folder counts as new
	needs, err := conversion.ReadNeeds(s.ConvertedDir(next))
	for _, folder := range needs.Folders {
		if !slices.Contains(had.Folders, folder) {
			err = errors.Join(err, files.MakeDir(folder, 0o755))
		}
	}
	return err
}

// ForgetConversion deletes the copies of a module's untracked files, so that no later module of that name gets them.
func (s *Store) ForgetConversion(name string) error { return os.RemoveAll(conversionDir(s.root, name)) }

// projectFiles is the release of a Compose project in a working folder: the files there that it reads or mounts. The rest is not ours to copy.
func projectFiles(dir string, inputs []string, binds map[string]bool) fileSet {
	for path, readOnly := range binds {
		if readOnly {
			inputs = append(inputs, path)
		}
	}
	inputs = slices.DeleteFunc(inputs, func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || !strings.HasPrefix(path, dir+"/") || info.IsDir() || !isCopied(path, info)
	})
	return fileSet{slices.Compact(slices.Sorted(slices.Values(inputs))), readDisk}
}
