package executor

import (
	"bufio"
	"context"
	"io"
	"os/exec"
	"sync"
	"time"

	"mothership/internal/cli/door"
	"mothership/internal/component/process"
	"mothership/internal/component/program"
	"mothership/internal/engine/recent"
	"mothership/internal/site/local"
	"mothership/internal/site/mask"
)

const (
	// longestLine is what is read of one line. The rest is dropped.
	longestLine = 64 << 10
	// secretsAge is how soon a new secret is masked in the output of a command that is under way.
	secretsAge = 500 * time.Millisecond
)

// mothership prepares a command line of the mothership command, beside this program.
func mothership(ctx context.Context, env local.Env, args ...string) (*exec.Cmd, error) {
	verb, isVerb := door.Named(args[0])
	if isVerb {
		args = append([]string{verb.Command}, args[1:]...)
	} else {
		verb.Component, args = args[0]+"-manager", args[1:]
	}
	path, err := program.Find(verb.Component)
	if err != nil {
		return nil, err
	}
	cmd := process.Command(ctx, env, path, args...)
	cmd.Args[0] = door.Name
	return cmd, nil
}

// runByLine runs a command, and passes on each line of both its outputs. A slow reader slows the command, so nothing piles up.
func runByLine(cmd *exec.Cmd, each func(line string)) error {
	output, input := io.Pipe()
	cmd.Stdout, cmd.Stderr = input, input
	var reading sync.WaitGroup
	reading.Go(func() {
		lines := bufio.NewReaderSize(output, longestLine)
		for inLongLine := false; ; {
			line, more, err := lines.ReadLine()
			if err != nil {
				return
			}
			if !inLongLine {
				each(string(line))
			}
			inLongLine = more
		}
	})
	err := cmd.Run()
	_ = input.Close()
	reading.Wait()
	return err
}

// masking hides the secrets as they were at most maxAge ago. A log may stay open for days, and an update makes secrets of its own.
func masking(env local.Env, maxAge time.Duration) func(line string) string {
	var latest recent.Reading[*mask.Masker]
	return func(line string) string {
		masker, _ := latest.Get(maxAge, func() (*mask.Masker, error) { return mask.For(env), nil })
		return masker.Text(line)
	}
}
