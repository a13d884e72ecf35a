package rebuild

import (
	"context"
	"encoding/json"
	"errors"

	"mothership/internal/site/hostflake"
	"mothership/internal/tool/update/privilege"
)

// lockedCommit is the commit of the control plane that the host's lock file names, or "".
func (m machine) lockedCommit() string {
	defer privilege.Raise()()
	commits, _ := hostflake.LockedInputs(m.flakeDir()) // Nix reports a damaged file
	return commits[m.FlakeInput]
}

// lock writes the commit into the host's lock file, so that a manual rebuild does not go backwards.
// Its source is kept in the store, where that rebuild finds it without having to trust the checkout.
func (m machine) lock(ctx context.Context, source string) error {
	if m.flakeDir() == "" {
		return errors.New("the flake is not a folder on this machine")
	}
	defer privilege.Raise()()
	out, err := m.shell().Nix(ctx, "flake", "prefetch", "--json", source)
	if err != nil {
		return err
	}
	var fetched struct{ StorePath string }
	if err := json.Unmarshal([]byte(out.Stdout), &fetched); err != nil {
		return err
	}
	if _, err := m.run(ctx, "nix-store", "--realise", fetched.StorePath, "--add-root", m.path(home, "source")); err != nil {
		return err
	}
	_, err = m.shell().Nix(ctx, append([]string{"flake", "lock", m.flakeDir()}, m.override(ctx, source)...)...)
	return err
}
