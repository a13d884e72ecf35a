package module

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/workload/history"
)

func tryCommand() *cli.Command {
	return &cli.Command{
		Name: "try", Args: "MODULE", Summary: "Run the release in the checkout as a trial copy, on today's data",
		Example: "module-manager try shop", Complete: installedNames, Flags: []cli.Flag{environmentFlag()}, Run: try,
	}
}

func try(ctx context.Context, call *cli.Call) error {
	s, m, err := named(call)
	if err != nil {
		return err
	}
	subjects, _ := backup.Subjects(call.Env.Config) // another topology's fault must not stop this module
	i := slices.IndexFunc(subjects, func(subject backup.Subject) bool { return subject.Module == m.Name })
	if i < 0 {
		return fmt.Errorf("module %q has no containers, so no trial copy can be made of it", m.Name)
	}
	alone, err := engine.TakeLock(ctx, call.Env.Config, call.Env.Log, backup.LockName)
	if err != nil {
		return err
	}
	defer alone.Release()
	session := open(ctx, call, s)
	defer session.Close()
	_, held, err := session.HoldForBackup(ctx, m.Name)
	defer held.Release()
	g, version, problem := session.NextGraph(ctx, m)
	if err = errors.Join(err, problem); err != nil {
		return err
	}
	var reply backup.RuntimeReply
	request := backup.RuntimeRequest{Protocol: backup.Protocol, Action: backup.Try, Topology: subjects[i].Topology, Graph: g}
	if err := control.Send(ctx, call.Env, history.RuntimeOf(call.Env.Config, m).Controller(), backup.Verb, request, &reply); err != nil || reply.Failure != nil {
		return errors.Join(err, reply.Failure.Err())
	}
	verdicts := map[backup.Verdict]string{
		backup.Passed: "would come up on today's data. Its scripts and tests were not run.",
		backup.Fails:  "would NOT come up: ", backup.NotProvable: "is not provable: ",
	}
	err = call.PrintAs(reply.Trial, func(w io.Writer) {
		fmt.Fprintf(w, "%s: version %s %s%s\n", m.Name, version, verdicts[reply.Trial.Verdict], reply.Trial.Why)
		for _, line := range reply.Trial.Output {
			fmt.Fprintln(w, " ", line)
		}
	})
	return cmp.Or(err, cli.Exit(cli.FailedUnless(reply.Trial.Err() == nil)))
}
