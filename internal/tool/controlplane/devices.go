package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site/mask"
)

// deviceAreas are the areas of the site's plan that lie on devices.
var deviceAreas = []string{"network", "guests", "people"}

// devices reads the site's plan, in which each setting of a device that the site relies on is a step until it is right.
func (e *exam) devices(ctx context.Context) {
	if !slices.ContainsFunc(mask.CredentialsFiles(e.env.Settings), files.Exists) {
		return
	}
	e.proxmoxPrivileges(ctx)
	var plan struct {
		Areas []struct {
			Name, State string
			Steps       []engine.Step
			Errors      []string
			Notes       []string
		}
	}
	if err := control.Ask(ctx, e.env, &plan, "site-manager", "plan"); err != nil {
		e.add("devices", "can be compared with the config", err)
	}
	for _, area := range plan.Areas {
		if !slices.Contains(deviceAreas, area.Name) || area.State == "absent" {
			continue
		}
		e.add("devices", area.Name, unready(area.Errors, area.Steps))
		for _, note := range area.Notes { // the owner may have chosen this, so it is no failure
			e.checks = append(e.checks, component.CheckResult{Component: "devices", Check: area.Name, Status: component.Skipped, Detail: note})
		}
	}
}

// proxmoxPrivileges finds a token that may only read, which no plan does.
func (e *exam) proxmoxPrivileges(ctx context.Context) {
	if e.env.Settings.Proxmox.URL == "" {
		return
	}
	var checks component.Checks
	if err := control.Ask(ctx, e.env, &checks, "proxmox-controller", "privileges"); err != nil {
		e.add("proxmox", "the token's privileges", err)
	}
	e.checks = append(e.checks, checks...)
}

// unready tells in full what needs a person, and counts the steps that we can take.
func unready(unread []string, steps []engine.Step) error {
	problems := engine.Result{Steps: steps}.Problems()
	found := slices.Concat(unread, problems)
	if pending := len(steps) - len(problems); pending > 0 {
		found = append(found, fmt.Sprintf("changes are not applied yet (%d): 'mothership plan' lists them", pending))
	}
	if found == nil {
		return nil
	}
	return errors.New(strings.Join(found, "; "))
}
