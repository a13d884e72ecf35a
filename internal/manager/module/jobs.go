package module

import (
	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
)

func jobsCommand() *cli.Command {
	return jobCommand(topologycmd.Jobs, "List a module's jobs, or the last runs of one with their output", "module-manager jobs shop")
}

func runCommand() *cli.Command {
	return jobCommand(topologycmd.Run, "Run a job of a module now, and wait for its result", "module-manager run shop tidy")
}

func jobCommand(name, summary, example string) *cli.Command {
	return &cli.Command{
		Name: name, Args: "MODULE [JOB]", Summary: summary, Example: example, Flags: []cli.Flag{environmentFlag()},
		Complete: installedNames, CompleteAfter: topologycmd.ContainersOfModule, Run: passToController,
	}
}
