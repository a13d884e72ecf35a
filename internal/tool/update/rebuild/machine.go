package rebuild

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mothership/internal/files"
	"mothership/internal/site/settings"
	"mothership/internal/tool/update/nix"
	"mothership/internal/tool/update/privilege"
)

const (
	currentSystem = "/run/current-system"
	bootedSystem  = "/run/booted-system"
	profile       = "/nix/var/nix/profiles/system"
	// home is root's own folder for the rebuild.
	home = "/var/lib/tappaas-rebuild"
)

// A machine is the NixOS host. All that root does in a rebuild is one of its methods.
type machine struct {
	settings.Update
	// root is "/", except in tests.
	root string
}

func newMachine(s settings.Update) machine {
	return machine{s, filepath.Join("/", os.Getenv("TAPPAAS_SYSTEM_ROOT"))}
}

func (m machine) path(parts ...string) string { return filepath.Join(m.root, filepath.Join(parts...)) }

// resolve returns where a path leads, or "".
func (m machine) resolve(parts ...string) string {
	target, _ := filepath.EvalSymlinks(m.path(parts...))
	return target
}

func (m machine) running() string { return m.resolve(currentSystem) }

func (m machine) maySwitch() bool {
	defer privilege.Raise()()
	const writable = 2
	return os.Geteuid() == 0 || syscall.Access(filepath.Dir(m.path(profile)), writable) == nil
}

// rebootDue reports whether the next boot would bring something that does not run yet.
func (m machine) rebootDue() bool {
	return m.resolve(profile) != m.running() || slices.ContainsFunc([]string{"kernel", "initrd", "kernel-modules"}, func(part string) bool {
		return m.resolve(bootedSystem, part) != m.resolve(profile, part)
	})
}

// state is what root remembers between runs.
type state struct {
	// Held is the system that was last left again.
	Held  string `json:"held,omitempty"`
	Trial *trial `json:"trial,omitempty"`
}

// A trial is a switch that has not been judged yet, with what was wrong before it.
type trial struct {
	From        string            `json:"from"`
	To          string            `json:"to"`
	Failing     map[string]string `json:"failing"`
	FailedUnits []string          `json:"failedUnits"`
}

// open prepares root's folder, and reads the state. Nix refuses root another user's checkout unless git's config names it.
func (m machine) open(checkout string) (s state, err error) {
	if m.running() == "" {
		return s, fmt.Errorf("%s does not exist, so this is not a NixOS host: remove update.flake from the settings", m.path(currentSystem))
	}
	if checkout, err = filepath.EvalSymlinks(checkout); err != nil {
		return s, err
	}
	defer privilege.Raise()()
	config := gitConfig(checkout, m.flakeDir()) // the host's flake may well be in an administrator's checkout
	_, err = files.ReadJSON(m.path(home, "state.json"), &s)
	return s, errors.Join(err, files.Write(m.path(home, ".gitconfig"), []byte(config), files.Public))
}

func (m machine) save(s state) error {
	defer privilege.Raise()()
	return files.WriteJSON(m.path(home, "state.json"), s, files.Public)
}

func (m machine) shell() nix.Shell {
	return nix.Shell{Dir: m.path(home), Env: append(os.Environ(), "HOME="+m.path(home), "USER=root", "LOGNAME=root")}
}

func (m machine) run(ctx context.Context, program string, args ...string) (nix.Output, error) {
	defer privilege.Raise()()
	return m.shell().Run(ctx, program, args...)
}

func (m machine) nixosRebuild(ctx context.Context, verb, source string) (nix.Output, error) {
	return m.run(ctx, "nixos-rebuild", append([]string{verb, "--flake", m.flake()}, m.override(ctx, source)...)...)
}

// build returns the store path of the system, and changes nothing that runs.
func (m machine) build(ctx context.Context, source string) (string, error) {
	out, err := m.nixosRebuild(ctx, "build", source)
	if err != nil {
		return "", err
	}
	if strings.Contains(out.Stderr, "non-existent input '"+m.FlakeInput+"'") { // only a warning to Nix
		return "", fmt.Errorf("%s has no input %q: set update.flake_input to the name that it gives the control plane", m.Flake, m.FlakeInput)
	}
	return filepath.EvalSymlinks(m.path(home, "result"))
}

// goBack names the system itself, since the generation before the newest may be one that was left earlier.
func (m machine) goBack(ctx context.Context, t *trial) error {
	if _, err := m.run(ctx, "nix-env", "--profile", m.path(profile), "--set", t.From); err != nil {
		return err
	}
	// The switch gets a unit of its own, as under nixos-rebuild: in the update's unit even root cannot open the boot disk.
	out, err := m.run(ctx, "systemd-run", "--unit=mothership-switch-back", "--service-type=exec", "--setenv=LOCALE_ARCHIVE",
		"--collect", "--no-ask-password", "--pipe", "--quiet", "--", filepath.Join(t.From, "bin/switch-to-configuration"), "switch")
	if failedHarmlessly(out.Stdout+out.Stderr, t.FailedUnits) {
		return nil
	}
	return err
}

// failedUnits includes those that wait for their next restart, since a switch counts them as failed too.
func (m machine) failedUnits(ctx context.Context) (units []string) {
	out, _ := m.run(ctx, "systemctl", "list-units", "--state=failed,auto-restart", "--plain", "--no-legend") // without a list, every failure counts
	for line := range strings.Lines(out.Stdout) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		units = append(units, name)
	}
	return units
}

// needSpace refuses a filesystem with less than the given room. A container has no /boot.
func (m machine) needSpace(dir string, megabytes settings.Number) error {
	defer privilege.Raise()()
	var stat syscall.Statfs_t
	if err := syscall.Statfs(m.path(dir), &stat); errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if free := int64(stat.Bavail) * stat.Bsize >> 20; free < int64(megabytes) {
		return fmt.Errorf("%s has %d MB free, and a rebuild needs %d: make room with 'sudo nix-collect-garbage --delete-older-than 14d', "+
			"then 'sudo /run/current-system/bin/switch-to-configuration boot'", dir, free, megabytes)
	}
	return nil
}
