// Package nix runs the commands of Nix and NixOS, and words their failures.
package nix

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"mothership/internal/site/mask"
)

// limit bounds one command, which may build a whole system.
const limit = 6 * time.Hour

// Commit is the flake reference of one commit of a checkout.
func Commit(checkout, commit string) string {
	return (&url.URL{Scheme: "git+file", Path: checkout, RawQuery: "rev=" + commit}).String()
}

// A Shell is where commands run.
type Shell struct {
	Dir string
	Env []string
}

// Output is what a command wrote.
type Output struct{ Stdout, Stderr string }

// Nix runs the nix command, whether or not the host has enabled flakes.
func (s Shell) Nix(ctx context.Context, args ...string) (Output, error) {
	return s.Run(ctx, "nix", append([]string{"--extra-experimental-features", "nix-command flakes"}, args...)...)
}

// Run runs a program. Its error ends in the last thing that the program said.
func (s Shell) Run(ctx context.Context, program string, args ...string) (Output, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.Dir, s.Env, &stdout, &stderr, 30*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s failed (%w): %s", filepath.Base(program), err, lastWords(mask.Logins(stderr.String())))
	}
	return Output{stdout.String(), stderr.String()}, err
}

// lastWords starts at the first error, which is the cause of those after it, or else takes the end of the text.
func lastWords(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "error:") })
	if first < 0 {
		first = max(0, len(lines)-8)
	}
	words := []rune(strings.Join(strings.Fields(strings.Join(lines[first:], " ")), " "))
	if len(words) > 1600 { // an evaluation's error comes after its trace
		return string(words[:1000]) + " … " + string(words[len(words)-600:])
	}
	return string(words)
}
