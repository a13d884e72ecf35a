package module

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/workload/secret"
)

// maxSecretSize keeps a value below what the kernel takes for one environment variable.
const maxSecretSize = 100 << 10

// readSecretValue reads --file, else asks on a terminal, else reads standard input.
// A byte order mark and the line endings at the end are no part of the value, and other line endings become LF.
func readSecretValue(ctx context.Context, call *cli.Call, entry secret.Entry) (string, error) {
	source, raw, err := readSecretBytes(ctx, call, entry.Name)
	if err != nil {
		return "", err
	}
	if len(raw) > maxSecretSize {
		return "", fmt.Errorf("%s: larger than the limit of %d KiB for a secret", source, maxSecretSize>>10)
	}
	text, err := files.Text(source, raw)
	if err != nil {
		return "", err
	}
	value := strings.TrimRight(strings.Join(files.Lines(text), "\n"), "\n")
	switch {
	case strings.TrimSpace(value) == "":
		return "", fmt.Errorf("%s is empty, so nothing was changed", source)
	case entry.Database && strings.Contains(value, "\n"):
		return "", fmt.Errorf("%s has several lines, and the password of a database must be one line", source)
	case value != strings.TrimSpace(value):
		return "", fmt.Errorf("%s starts or ends with a space or an empty line, which would become part of the secret: remove that", source)
	}
	return value, nil
}

func readSecretBytes(ctx context.Context, call *cli.Call, name string) (source string, raw []byte, err error) {
	input, source := call.Stdin, "standard input"
	if path := call.String("file"); path != "" && path != "-" {
		file, err := os.Open(path) // it may be a pipe, as from <(pass show shop)
		if err != nil {
			return path, nil, err
		}
		defer file.Close()
		input, source = file, path
	}
	if file, ok := input.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		raw, err = askTwice(ctx, int(file.Fd()), name)
		return "the value", raw, err
	}
	raw, err = untilDone(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(input, maxSecretSize+1)) })
	return source, raw, err
}

// askTwice reads a line without echo. The echo comes back after Ctrl-C too.
func askTwice(ctx context.Context, terminal int, name string) ([]byte, error) {
	state, err := term.GetState(terminal)
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(terminal, state) }()
	var answers [2][]byte
	for i, prompt := range []string{"New value of " + name + ": ", "The same again: "} {
		fmt.Fprint(os.Stderr, prompt)
		answers[i], err = untilDone(ctx, func() ([]byte, error) { return term.ReadPassword(terminal) })
		if fmt.Fprintln(os.Stderr); err != nil {
			return nil, err
		}
	}
	if !bytes.Equal(answers[0], answers[1]) {
		return nil, errors.New("the two values differ, so nothing was changed; give a value of several lines with --file")
	}
	return answers[0], nil
}

// untilDone gives up a read when the command is interrupted.
func untilDone(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	ended := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		ended <- err
	}()
	select {
	case err := <-ended:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
