package driver

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"mothership/internal/component"
	"mothership/internal/device/unifi"
	"mothership/internal/network/equipment"
	"mothership/internal/site/local"
)

// Probe reads each switch that has an API. With write, it also saves and deletes a record that no port uses.
func Probe(ctx context.Context, env local.Env, write bool) error {
	inventory, err := equipment.Read(env.Config)
	if err != nil {
		return err
	}
	open, name := openUniFi(ctx, env), "zztest-"+rand.Text()[:8]
	var failures []error
	for _, entry := range equipment.Entries(inventory.Actual, equipment.Switches) {
		switch spec := (equipment.Switch{Address: entry.Address()}); entry.Vendor() {
		case equipment.UniFi:
			if _, _, err = (&unifiSwitch{entry.Name, spec, open}).read(ctx); err == nil && write {
				c, _ := open()
				err = c.Probe(ctx, unifi.Profiles, map[string]any{"name": name, "forward": "disabled"})
			}
		case equipment.MikroTik:
			r, made := &routerOS{name: entry.Name, spec: spec, settings: env.Settings.RouterOS}, row{}
			if _, _, err = r.read(ctx); err == nil && write && len(r.bridges) > 0 {
				if err = r.change(ctx, http.MethodPut, vlansPath, "", row{"bridge": r.bridges[0]["name"], "vlan-ids": "4093", "disabled": "true", "comment": name}, &made); err == nil {
					err = r.change(ctx, http.MethodDelete, vlansPath, made[".id"], nil, nil)
				}
			}
		default:
			continue
		}
		failures = append(failures, err)
	}
	if failures == nil {
		return component.Absent("no switch has an API")
	}
	return errors.Join(failures...)
}
