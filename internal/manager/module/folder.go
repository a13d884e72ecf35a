package module

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// releaseAt finds the release that a path names: a module's JSON, a Compose file, or the folder of either.
// A Compose file has no name yet: see projectName.
func releaseAt(path string) (name, file string, err error) {
	if file, err = filepath.Abs(path); err != nil {
		return "", "", err
	}
	info, err := os.Stat(file)
	if err != nil {
		return "", "", fmt.Errorf("%s does not exist: give a module's folder, or its name in a catalog", path)
	}
	if info.IsDir() {
		if file, err = releaseIn(file); err != nil {
			return "", "", err
		}
	}
	if module.IsComposeFile(file) && filepath.Base(file) != topology.FileName {
		return "", file, nil
	}
	name, isJSON := strings.CutSuffix(filepath.Base(file), ".json")
	if !isJSON {
		return "", "", fmt.Errorf("%s is neither a module's JSON nor a Compose file: give the module's folder", path)
	}
	return name, file, module.CheckName(name)
}

// releaseIn takes the file that has the folder's name, or else the folder's only JSON.
// Beside a Compose file, a JSON counts only if it is of a module with containers.
func releaseIn(dir string) (string, error) {
	if namesake := filepath.Join(dir, module.File(filepath.Base(dir))); files.Exists(namesake) {
		return namesake, nil
	}
	paths, err := files.Matching(dir, "*.json")
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "fields.json" })
	compose := module.ComposeFileIn(dir)
	if compose != "" {
		paths = slices.DeleteFunc(paths, func(path string) bool {
			m, err := module.ReadFile("", path)
			return err != nil || !m.Requires(topology.Service)
		})
	}
	switch {
	case err != nil:
		return "", err
	case len(paths) == 0 && compose != "":
		return compose, nil
	case len(paths) == 0:
		return "", fmt.Errorf("%s holds no module: it needs a %s, or a compose.yaml", dir, module.File(filepath.Base(dir)))
	case len(paths) > 1:
		return "", fmt.Errorf("%s has several JSON files: give the path of the module's", dir)
	}
	return paths[0], nil
}

// projectName is the name that Compose gives a project, so that the module finds that project's data.
func projectName(ctx context.Context, call *cli.Call, file string) (string, error) {
	request := conversion.Request{Protocol: conversion.Protocol, Kind: conversion.Compose, File: file, Variables: map[string]string{}}
	for _, pair := range call.StringSlice("var") {
		name, text, _ := strings.Cut(pair, "=")
		request.Variables[name] = text
	}
	if call.IsSet("instance") {
		return call.String("instance"), module.CheckName(call.String("instance"))
	}
	answer, err := control.Convert(ctx, call.Env, request)
	if answer.Name == "" {
		return "", cmp.Or(err, answer.Findings.Err())
	}
	if err := module.CheckName(answer.Name); err != nil {
		return "", fmt.Errorf("%w: give the project another name with --instance", err)
	}
	return answer.Name, nil
}

// isPath tells a path from a module's name, which has no slash, starts with no dot, and is not that of a YAML file.
func isPath(argument string) bool {
	return strings.Contains(argument, "/") || strings.HasPrefix(argument, ".") || module.IsComposeFile(argument)
}
