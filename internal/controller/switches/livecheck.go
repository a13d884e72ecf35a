package switches

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"mothership/internal/cli"
	"mothership/internal/host"
	"mothership/internal/lan"
	"mothership/internal/unifi"
)

// probe reads each switch that has an API. With write, it also saves and deletes a record that no port uses.
func probe(ctx context.Context, h host.Host, write bool) error {
	inventory, err := lan.Read(h.Config)
	if err != nil {
		return err
	}
	open, name := openUniFi(ctx, h), "zztest-"+rand.Text()[:8]
	var failures []error
	for _, entry := range lan.Entries(inventory.Actual, lan.Switches) {
		switch spec := (lan.Switch{Address: entry.Address()}); entry.Vendor() {
		case lan.UniFi:
			if _, _, err = (&unifiSwitch{entry.Name, spec, open}).read(ctx); err == nil && write {
				c, _ := open()
				err = c.Probe(ctx, unifi.Profiles, map[string]any{"name": name, "forward": "disabled"})
			}
		case lan.MikroTik:
			r, made := &routerOS{name: entry.Name, spec: spec, settings: h.Settings.RouterOS}, row{}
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
		return cli.Absent("no switch has an API")
	}
	return errors.Join(failures...)
}
