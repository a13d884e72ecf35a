// Package compose turns a Compose project into a topology. docs/compose.md says how.
//
// Each field of compose-go's model is cleared as it is carried over, and whatever is left is reported.
// So no key is dropped quietly, not even one that a later compose-go adds.
package compose

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/files/finding"
	"mothership/internal/workload/carry"
	"mothership/internal/workload/conversion"
)

// Options say what to read.
type Options struct {
	// Files are merged in order.
	Files []string
	// Name, EnvFile and Profiles are Compose's -p, --env-file and --profile.
	Name, EnvFile string
	Profiles      []string
	// Drop names the keys that may be left out although they protect a container or its data.
	Drop []string
	// SecretDir is the folder that the topology reads its secrets from, relative to itself.
	SecretDir string
	// Module is set for a module's release. Its variables take the place of the shell's, and its secrets that of SecretDir.
	Module *conversion.Request
	// app is set if that release is an app of a store.
	app *storeApp
}

// A Note concerns one key of the Compose file.
type Note struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

// A Result is a topology, and what its owner has to know.
type Result struct {
	Name string `json:"name"`
	Text []byte `json:"-"`
	// Secrets are the files of SecretDir, by name.
	Secrets map[string]string `json:"-"`
	// Dropped is all that is not carried over, and Check what is, but needs a look.
	Dropped []Note `json:"dropped"`
	Check   []Note `json:"check"`
	// Volumes are those whose data has to be copied if it is in Docker.
	Volumes []string `json:"volumes"`
	// Prepare holds shell commands that make what the topology needs.
	Prepare []string `json:"prepare"`
	// plaintext holds the values that must not show in the topology.
	plaintext []string
}

type converter struct {
	Options
	Result
	project *types.Project
	nodes   mapping
	// jobs are the services that run to their end.
	jobs     map[string]bool
	refusals finding.List

	// used and unset mark the variables that the files name, and those of them that have no value.
	used, unset map[string]bool
	// These are as in conversion.Answer, where beside is Files.
	inputs, keep map[string]bool
	beside       map[string][]byte
	needs        conversion.Needs
}

func newConverter(options Options) *converter {
	return &converter{
		Options: options,
		Result:  Result{Secrets: map[string]string{}, Dropped: []Note{}, Check: []Note{}, Volumes: []string{}, Prepare: []string{}},
		jobs:    map[string]bool{}, used: map[string]bool{}, unset: map[string]bool{}, inputs: map[string]bool{}, keep: map[string]bool{},
		beside: map[string][]byte{}, needs: conversion.Needs{Images: map[string][]string{}, MayEnd: map[string]string{}},
	}
}

// Import converts a project. It writes nothing.
func Import(ctx context.Context, options Options) (Result, error) {
	c := newConverter(options)
	err := c.convert(ctx)
	return c.Result, err
}

func (c *converter) convert(ctx context.Context) (err error) {
	if c.project, err = c.load(ctx); err != nil {
		return err
	}
	p := *c.project
	c.needs.Project = carry.Take(&p.Name)
	c.Result.Name = c.needs.Project
	if len(p.Services) == 0 {
		return fmt.Errorf("%s: it has no service that runs without a profile", c.shownFile())
	}
	c.findJobs()
	c.findSecrets()
	for _, name := range slices.Sorted(maps.Keys(p.Services)) {
		c.service(p.Services[name])
	}
	c.refuseStrayRoute()
	p.Services, p.Volumes, p.Networks, p.Secrets, p.Configs = nil, nil, nil, nil, nil
	c.rest("", p)
	if err := c.refusals.Err(); err != nil {
		return err
	}
	c.Text, err = encode(mapping{{"desiredState", mapping{{"namespace", "default"}, {"name", c.project.Name}}}, {"nodes", c.nodes}})
	if err == nil && c.Module != nil {
		err = c.dropUnusedSecrets()
	}
	c.noteUnset()
	c.Dropped, c.Check = merged(c.Dropped), merged(c.Check)
	c.Prepare = slices.Compact(slices.Sorted(slices.Values(c.Prepare)))
	c.needs.Copied = c.Volumes
	c.needs.Folders = slices.Compact(slices.Sorted(slices.Values(c.needs.Folders)))
	return err
}
