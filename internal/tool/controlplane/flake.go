package controlplane

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/component"
	"mothership/internal/site/hostflake"
	"mothership/internal/site/settings"
)

// flake checks what the rebuild needs of the host's flake, as far as that takes neither root nor a build.
func (e *exam) flake() {
	update := e.env.Settings.Update
	if update.Flake == "" {
		return
	}
	err := checkFlake(update)
	if _, listed := e.env.ControlPlane(e.site); err == nil && !listed {
		err = fmt.Errorf("the host is never rebuilt, since the site has no repository %q: "+
			"run 'mothership site repository add URL --name %[1]s'", update.Repository)
	}
	e.add("rebuild", update.Flake, err)
}

func checkFlake(update settings.Update) error {
	dir := hostflake.Dir(update.Flake)
	if dir == "" {
		if strings.Contains(update.Flake, ":") {
			return component.Absent("it is not checked, since it is not on this machine")
		}
		return errors.New("the rebuild does not run in your working folder: set update.flake to a whole path, such as \"/etc/nixos#mothership\"")
	}
	var inputs map[string]string
	_, err := os.Stat(filepath.Join(dir, "flake.nix"))
	if err == nil {
		inputs, err = hostflake.LockedInputs(dir)
	}
	_, hasInput := inputs[update.FlakeInput]
	switch {
	case errors.Is(err, fs.ErrPermission): // the rebuild reads it as root
		return component.Absent("it is not checked, since this user may not read " + dir)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s has no flake.nix: correct update.flake in the settings", dir)
	case err != nil:
		return err
	case inputs == nil:
		return component.Absent("its inputs are not checked, since it has no flake.lock yet")
	case !hasInput:
		return fmt.Errorf("its flake.lock has no input %q, only [%s]: set update.flake_input to the name of Mothership's input, "+
			"or lock a new input with 'sudo nix flake lock %s'", update.FlakeInput, strings.Join(slices.Sorted(maps.Keys(inputs)), ", "), dir)
	}
	return nil
}
