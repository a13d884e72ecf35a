package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"mothership/internal/files"
	"mothership/internal/site/settings"
)

// tokenFileFor returns the file that the settings name for an address, or "". The longest matching key wins.
// It reads the settings itself, as keyringOf does.
func tokenFileFor(address string) (path string) {
	s, _ := settings.Load(settings.Path()) // every command reports faulty settings by itself
	longest := 0
	for key, file := range s.Git.TokenFiles {
		scope := strings.TrimSuffix(canonical("https://"+strings.TrimPrefix(key, "https://")), "/") + "/"
		if strings.HasPrefix(canonical(address)+"/", scope) && len(scope) > longest {
			path, longest = file, len(scope)
		}
	}
	return path
}

// tokenAuth returns the login from the address's token file, or nil if it has none. The file holds TOKEN or USER:TOKEN.
func tokenAuth(address string, endpoint *transport.Endpoint) (transport.AuthMethod, error) {
	path := tokenFileFor(address)
	if path == "" {
		return nil, nil //nolint:nilnil // go-git takes nil for "none"
	}
	secret, err := files.ReadSecret(path)
	if secret = strings.TrimSpace(secret); err == nil && (secret == "" || strings.ContainsAny(secret, "\r\n")) {
		err = fmt.Errorf("%s must hold one line: the token, or USER:TOKEN", path)
	}
	if err != nil {
		return nil, fmt.Errorf("git.token_files: %w", err)
	}
	if user, token, found := strings.Cut(secret, ":"); found {
		return &githttp.BasicAuth{Username: user, Password: token}, nil
	}
	return &githttp.BasicAuth{Username: cmp.Or(endpoint.User, "git"), Password: secret}, nil
}

// helperAuth asks the credential helpers in the user's git config for a login, and never prompts. It returns nil if they have none.
func helperAuth(ctx context.Context, address string) transport.AuthMethod {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" {
		return nil
	}
	cmd := exec.CommandContext(ctx, "git", "-c", "credential.interactive=false", "credential", "fill")
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=false", "HOME="+settings.Home())
	cmd.Stdin = strings.NewReader("url=" + parsed.String() + "\n\n")
	answer, err := cmd.Output()
	if err != nil {
		return nil
	}
	fields := map[string]string{}
	for _, line := range files.Lines(answer) {
		key, value, _ := strings.Cut(line, "=")
		fields[key] = value
	}
	return &githttp.BasicAuth{Username: fields["username"], Password: fields["password"]}
}

// loginRefused words a remote's refusal. The remote's own text is left out, since it may repeat the login.
func loginRefused(address string) error {
	if !strings.HasPrefix(strings.ToLower(address), "https://") {
		return errors.New("it refuses the login, or needs one: a token from git.token_files is sent only to an https:// address")
	}
	if path := tokenFileFor(address); path != "" {
		return fmt.Errorf("it refuses the token in %s: put one there that has not expired, and may read this repository", path)
	}
	host, _, _ := strings.Cut(canonical(address), "/")
	return fmt.Errorf("it refuses the login, or needs one: put a token in a file, and name that file for %q under git.token_files in %s; "+
		"~/.netrc is not read", host, settings.Path())
}
