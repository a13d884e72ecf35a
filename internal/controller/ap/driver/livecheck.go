package driver

import (
	"context"
	"crypto/rand"
	"slices"

	"mothership/internal/component"
	"mothership/internal/device/unifi"
	"mothership/internal/network/equipment"
	"mothership/internal/site/local"
)

// Probe reads the UniFi controller. With write, it also saves and deletes an SSID that is switched off.
func Probe(ctx context.Context, env local.Env, write bool) error {
	inventory, err := equipment.Read(env.Config)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(equipment.Entries(inventory.Desired, equipment.AccessPoints), func(e equipment.Entry) bool { return e.Vendor() == equipment.UniFi }) {
		return component.Absent("no access point is UniFi's")
	}
	w, err := openWireless(ctx, env)
	if err != nil || !write {
		return err
	}
	fields, err := w.initial(ctx, "zztest-"+rand.Text()[:8], defaultAmong(w.snapshot[unifi.APGroups]))
	if err != nil {
		return err
	}
	fields["enabled"], fields["security"], fields["x_passphrase"], fields["networkconf_id"] = false, "wpapsk", rand.Text(), w.snapshot.VLANs()[0]
	return w.Probe(ctx, unifi.WLANs, fields)
}
