package topologycmd

import (
	"slices"

	"mothership/internal/cli"
)

// ModuleFlag tells the controller's logs, exec, jobs and run that NAME is a module.
const ModuleFlag = "module"

// LogFlags are the options of logs.
func LogFlags() []cli.Flag {
	return []cli.Flag{
		cli.Bool("follow", "keep showing new lines, also after a restart or a replacement, until Ctrl-C"),
		cli.Int("tail", "only the last `N` lines of each"),
		cli.Bool("failed", "the last lines of the containers of the latest change that failed"),
	}
}

// ExecArgs splits the arguments of exec at "--": into the name with an optional container, and the command.
func ExecArgs(call *cli.Call) (target, command []string, err error) {
	typed := call.Lineage()[1].Args().Slice() // only the parent command still has the "--"
	if dashes := slices.Index(typed, "--"); dashes >= 0 {
		command = typed[dashes+1:]
	}
	all := call.Args().Slice()
	target = all[:max(0, len(all)-len(command))]
	if len(command) == 0 || len(target) < 1 || len(target) > 2 {
		return nil, nil, cli.Usagef("give the command after '--'; usage: %s %s", call.FullName(), call.ArgsUsage)
	}
	return target, command, nil
}
