package topologycmd

import (
	"fmt"
	"time"

	"mothership/internal/cli"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// Settle catches a replacement that dies at once, without keeping an operator waiting.
const Settle = time.Second

// ConsentFlags are the answers to a change that would leave data behind.
func ConsentFlags() []cli.Flag {
	return []cli.Flag{
		cli.Bool("carry-data", "copy the data from the old volume into the new volume at the same path"),
		cli.Bool("start-empty", "start with an empty volume in place of the earlier data"),
	}
}

// Consent reads ConsentFlags.
func Consent(call *cli.Call) topology.Consent {
	return topology.Consent{CarryData: call.Bool("carry-data"), StartEmpty: call.Bool("start-empty")}
}

// RollbackFlags are those of a rollback on purpose.
func RollbackFlags() []cli.Flag {
	return append([]cli.Flag{
		cli.Int("to", "go to generation `N` (default: the one before the current)"), cli.Bool("keep-data", "leave the data as it is"),
		cli.String("from", "restore the copy `ID` that was set aside, in place of the generation's snapshot"),
		cli.Strings("only", "restore only this volume or folder, as `NAME`; a shared folder is restored only if you name it"), cli.Bool("yes", "do not ask"),
	}, ConsentFlags()...)
}

// Choice reads RollbackFlags.
func Choice(call *cli.Call) (history.Choice, error) {
	choice := history.Choice{To: call.Int("to"), KeepData: call.Bool("keep-data"), From: call.String("from"), Only: call.StringSlice("only")}
	switch {
	case call.IsSet("to") && choice.To < 1:
		return choice, cli.Usagef("--to takes a generation's number, which is 1 or more")
	case choice.KeepData && (len(choice.Only) > 0 || choice.From != ""):
		return choice, cli.Usagef("--keep-data restores nothing, so it takes neither --only nor --from")
	}
	return choice, nil
}

// Ask shows what a rollback does, and asks.
func Ask(call *cli.Call, name string, generation int, sentences []string) error {
	for _, sentence := range sentences {
		call.Env.Log.Infof("%s", sentence)
	}
	return call.Confirm(fmt.Sprintf("Take %s to generation %d?", name, generation))
}

// ChooseRollback works out the rollback of the topology that the first argument names. The choice has the generation's number.
func ChooseRollback(call *cli.Call) (choice history.Choice, sentences []string, err error) {
	if choice, err = Choice(call); err != nil {
		return choice, nil, err
	}
	j, err := history.Read(call.Env.Config, call.Arg(0))
	if err != nil {
		return choice, nil, err
	}
	if j.Module != "" {
		return choice, nil, fmt.Errorf("topology %q belongs to module %q, whose config goes back with it: use 'mothership rollback %[2]s'",
			j.Name, j.Module)
	}
	way, err := j.WayBack(choice)
	if err != nil {
		return choice, nil, err
	}
	choice.To = way.Generation.Number
	return choice, way.Sentences(j.CurrentGraph(), time.Now()), nil
}

// DiscardQuestion is asked before data that was set aside is deleted.
func DiscardQuestion(name, id string) string {
	return fmt.Sprintf("Delete the data %s that was set aside for %q, permanently?", id, name)
}
