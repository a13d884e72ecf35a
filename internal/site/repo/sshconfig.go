package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"

	"mothership/internal/files"
	"mothership/internal/site/settings"
)

// An sshConfig holds the options that apply to one host, by their names in lower case.
type sshConfig map[string][]string

// sshConfigFor lets ssh itself read its config, since go-git's parser knows only a part of that language. Without ssh, no option is set.
func sshConfigFor(ctx context.Context, endpoint *transport.Endpoint) (sshConfig, error) {
	args := []string{"-G"}
	// ssh ignores HOME. Naming the file every time would hide the host's own config.
	own := filepath.Join(settings.Home(), ".ssh/config")
	if me, err := user.Current(); files.Exists(own) && (err != nil || me.HomeDir != settings.Home()) {
		args = append(args, "-F", own)
	}
	if endpoint.User != "" {
		args = append(args, "-l", endpoint.User)
	}
	if endpoint.Port != 0 {
		args = append(args, "-p", strconv.Itoa(endpoint.Port))
	}
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, "ssh", append(args, "--", strings.Trim(endpoint.Host, "[]"))...)
	cmd.Stderr, cmd.WaitDelay = &said, time.Second
	printed, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("ssh cannot read its config: %s", cmp.Or(strings.Join(strings.Fields(said.String()), " "), err.Error()))
	}
	config := sshConfig{}
	for _, line := range files.Lines(printed) {
		name, value, _ := strings.Cut(line, " ")
		config[name] = append(config[name], value)
	}
	return config, nil
}

func (c sshConfig) value(name string) string { return cmp.Or(c[name]...) }

// inHome expands ~ and %d in the paths of an option.
func inHome(paths []string) (expanded []string) {
	for _, path := range paths {
		if rest, found := strings.CutPrefix(path, "~/"); found {
			path = "%d/" + rest
		}
		expanded = append(expanded, strings.ReplaceAll(path, "%d", settings.Home()))
	}
	return expanded
}
