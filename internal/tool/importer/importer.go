// Package importer is compose-importer. It is a binary of its own, since loading compose-go would slow every command of container-manager.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/workload/compose"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// Component declares compose-importer.
func Component() cli.Component {
	command := topologycmd.ImportCommand(conversion.Importer)
	command.Run = runImport
	return cli.Component{
		Name: conversion.Importer, Summary: "Turn Compose files into a topology; the managers call this", Commands: []*cli.Command{command, convertCommand()},
	}
}

// An imported is what an import wrote.
type imported struct {
	compose.Result
	File      string            `json:"file"`
	SecretDir string            `json:"secretDir,omitempty"`
	Findings  []finding.Finding `json:"findings"`
	valid     bool
}

func runImport(ctx context.Context, call *cli.Call) (err error) {
	out := imported{File: cmp.Or(call.String("output"), filepath.Join(filepath.Dir(call.Arg(0)), "topology.yaml"))}
	secretDir := strings.TrimSuffix(out.File, filepath.Ext(out.File)) + ".secrets"
	for _, path := range []string{out.File, secretDir} {
		if files.Exists(path) {
			return fmt.Errorf("%s exists, and is left as it is: move it, or give another --output", path)
		}
	}
	out.Result, err = compose.Import(ctx, compose.Options{
		Files: call.Args().Slice(), Name: call.String("name"), EnvFile: call.String("env-file"),
		Profiles: call.StringSlice("profile"), Drop: call.StringSlice("drop"), SecretDir: filepath.Base(secretDir),
	})
	if err != nil {
		return err
	}
	if len(out.Secrets) > 0 {
		out.SecretDir, err = secretDir, writeSecrets(secretDir, out.Secrets)
	}
	if err == nil { // private, since a password may have gone unrecognised
		err = files.Write(out.File, out.Result.Text, files.Private)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(out.SecretDir))
	}
	_, found := topology.Load(out.File, nil)
	out.Findings, out.valid = found.Report().Findings, found.Err() == nil
	return call.Finish(out, cli.FailedUnless(out.valid))
}

func writeSecrets(dir string, secrets map[string]string) error {
	if err := cmp.Or(files.MakeDir(dir, 0o700), files.Write(filepath.Join(dir, ".gitignore"), []byte("*\n"), files.Private)); err != nil {
		return err
	}
	for name, content := range secrets {
		if err := files.Write(filepath.Join(dir, name), []byte(content), files.Private); err != nil {
			return err
		}
	}
	return nil
}

func (i imported) Text(w io.Writer) {
	fmt.Fprintf(w, "wrote %s\n", i.File)
	if i.SecretDir != "" {
		fmt.Fprintf(w, "secrets moved to %s: %d\n", i.SecretDir, len(i.Secrets))
	}
	notes := func(title string, notes []compose.Note) {
		if len(notes) > 0 {
			fmt.Fprintf(w, "\n%s:\n", title)
		}
		for _, note := range notes {
			fmt.Fprintf(w, "  %s\t%s\n", note.Key, note.Reason)
		}
	}
	notes("Not carried over", i.Dropped)
	notes("To check", i.Check)
	if len(i.Findings) > 0 {
		fmt.Fprintf(w, "\n%s\n", finding.List(i.Findings))
	}
	if !i.valid {
		fmt.Fprintf(w, "\nThe topology is not valid yet: mend those lines, then run 'mothership container validate %s'.\n", i.File)
	}
	fmt.Fprint(w, "\nNext, if the project runs, stop it and keep its containers:\n  docker compose stop\n")
	if len(i.Volumes) > 0 {
		fmt.Fprintln(w, "Volumes that are in Podman are used as they are. If they are in Docker, copy them, as root:")
	}
	for _, name := range i.Volumes {
		fmt.Fprintf(w, "  %s\n", conversion.CopyFromDocker(name))
	}
	fmt.Fprintln(w, "Data in Docker that the Compose file mounts nothing for stays there.\nThen:")
	for _, command := range append(i.Prepare, "container-manager apply --adopt "+i.File) {
		fmt.Fprintf(w, "  %s\n", command)
	}
	fmt.Fprintln(w, "No night updates a topology from a file. For that, give the Compose file to 'mothership add' instead.")
}
