// Package topologycmd declares the commands on topologies that container-manager shares with the components that do them.
package topologycmd

import (
	"fmt"
	"maps"
	"slices"

	"mothership/internal/cli"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// The commands on a topology that has been applied.
const (
	Logs     = "logs"
	Exec     = "exec"
	Stop     = "stop"
	Start    = "start"
	Restart  = "restart"
	Jobs     = "jobs"
	Run      = "run"
	Pause    = "pause"
	Resume   = "resume"
	Remove   = "remove"
	Purge    = "purge"
	History  = "history"
	Rollback = "rollback"
	Discard  = "discard"
)

// Operations declares those commands, without their Run. The controller does them and the manager passes them on.
func Operations(program string) []*cli.Command {
	commands := []*cli.Command{
		{
			Name: Logs, Args: "NAME [CONTAINER...]", Summary: "Show what a topology's containers, or one container, printed", Example: "shop shop-db --tail 20",
			Flags: LogFlags(),
		},
		{Name: Exec, Args: "NAME [CONTAINER] -- COMMAND...", Summary: "Run a command in a container of a topology", Example: "shop shop-db -- ls /"},
		{Name: Jobs, Args: "NAME [JOB]", Summary: "List a topology's jobs, or the last runs of one with their output", Example: "shop"},
		{Name: Run, Args: "NAME [JOB]", Summary: "Run a job of a topology now, and wait for its result", Example: "shop tidy"},
		{Name: History, Args: "NAME", Summary: "List a topology's generations, their snapshots, and data that was set aside", Example: "shop"},
		{Name: Rollback, Args: "NAME", Summary: "Roll back to an earlier generation, with its data", Example: "shop --to 1", Flags: RollbackFlags()},
		{
			Name: Discard, Args: "NAME ID", Summary: "Delete data that a rollback has set aside", Example: "shop 20270102-020000",
			Flags: []cli.Flag{cli.Bool("yes", "do not ask")},
		},
		{Name: Restart, Args: "NAME [CONTAINER...]", Summary: "Restart a topology's containers, in order", Example: "shop"},
		{Name: Stop, Args: "NAME", Summary: "Stop a topology's containers, and keep them stopped until 'start'", Example: "shop"},
		{Name: Start, Args: "NAME", Summary: "Start a stopped topology, and heal it again", Example: "shop"},
		{Name: Pause, Args: "NAME", Summary: "Pause the healing of a topology, and leave its containers as they are", Example: "shop"},
		{Name: Resume, Args: "NAME", Summary: "Resume the healing of a topology", Example: "shop"},
		{
			Name: Remove, Args: "NAME", Summary: "Remove a topology's containers and networks; its volumes stay", Example: "shop",
			Flags: []cli.Flag{cli.Bool("force", "remove it even if it belongs to a module, whose next update brings it back")},
		},
		{
			Name: Purge, Args: "VOLUME", Summary: "Delete a volume and its data permanently, or forget a volume that has vanished", Example: "shop-db-data",
			Flags: []cli.Flag{cli.Bool("yes", "do not ask")},
		},
	}
	for _, command := range commands {
		if command.Example = fmt.Sprint(program, " ", command.Name, " ", command.Example); command.Name != Purge {
			command.Complete = func(env local.Env) []string {
				names, _ := topology.Applied(env.Config)
				return names
			}
		}
		if slices.Contains([]string{Logs, Restart, Jobs, Run}, command.Name) {
			command.CompleteAfter = containersOf
		}
	}
	return commands
}

// PurgeQuestion is asked before a volume is deleted.
func PurgeQuestion(volume string) string {
	return fmt.Sprintf("Delete the volume %q and all its data permanently?", volume)
}

// ImportCommand declares the import for a program.
func ImportCommand(program string) *cli.Command {
	return &cli.Command{
		Name: "import", Args: "FILE [FILE...]", Summary: "Write a topology from Compose files, and list what is not carried over",
		Example: program + " import compose.yaml",
		Flags: []cli.Flag{
			cli.String("output", "the new `FILE` (default: topology.yaml beside the first one)"),
			cli.String("name", "the project's `NAME`, as Compose's -p"), cli.String("env-file", "read variables from `FILE`, and not from .env"),
			cli.Strings("profile", "also take the services of a `PROFILE`"),
			cli.Strings("drop", "leave out a `KEY` that protects a container and cannot be imported"),
		},
	}
}

// containersOf completes the containers of a topology.
func containersOf(env local.Env, name string) []string {
	_, containers := readApplied(env, name)
	return containers
}

// ContainersOfModule completes the containers of a module's topology.
func ContainersOfModule(env local.Env, module string) []string {
	names, _ := topology.Applied(env.Config)
	for _, name := range names {
		if owner, containers := readApplied(env, name); owner == module {
			return containers
		}
	}
	return nil
}

// readApplied reads a topology's record for completion, which offers nothing of a record that it cannot read.
func readApplied(env local.Env, name string) (module string, containers []string) {
	var record struct {
		Module string       `json:"module"`
		Graph  engine.Graph `json:"graph"`
	}
	_, _ = files.ReadJSON(topology.RecordFile(env.Config, name), &record)
	specs, _ := topology.SpecsOf[*topology.Container](record.Graph, topology.KindContainer)
	return record.Module, slices.Sorted(maps.Keys(specs))
}
