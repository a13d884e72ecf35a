package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/device/unifi"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/network/equipment"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
)

// wireless is the UniFi controller, with the passphrases. These go to the controller, and into no step, log or error.
type wireless struct {
	*unifi.Client
	snapshot    unifi.Snapshot
	passphrases map[string]string
}

func secretsFile() string { return filepath.Join(settings.Home(), ".wlan-secrets.txt") }

func openWireless(ctx context.Context, env local.Env) (*wireless, error) {
	w := &wireless{passphrases: map[string]string{}}
	text, err := files.ReadText(secretsFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, line := range files.Lines(text) {
		if name, passphrase, ok := strings.Cut(line, "="); ok {
			w.passphrases[strings.TrimSpace(name)] = strings.TrimSpace(passphrase)
		}
	}
	if w.Client, err = unifi.New(env); err != nil {
		return nil, err
	}
	w.Conceal(slices.Collect(maps.Values(w.passphrases))...)
	if w.snapshot, err = w.Read(ctx, unifi.WLANs, unifi.Networks, unifi.Devices, unifi.APGroups); err != nil {
		return nil, err
	}
	return w, nil
}

// fields are those of a WLAN that are ours, but for its network. Without a passphrase in the file, it keeps the one that it has.
func (w *wireless) fields(name string, ssid equipment.SharedSSID) map[string]any {
	fields := map[string]any{"enabled": ssid.Enabled, "is_guest": ssid.CaptivePortal, "security": "wpapsk", "wpa3_support": strings.HasPrefix(ssid.Security, "wpa3")}
	if ssid.Security == "open" {
		fields["security"] = "open"
	} else if strings.HasSuffix(ssid.Security, "enterprise") {
		fields["security"] = "wpaeap"
	} else if passphrase := w.passphrases[name]; passphrase != "" {
		fields["x_passphrase"] = passphrase
	}
	return fields
}

// obstacle is what a person has to supply before a WLAN can have its security.
func (w *wireless) obstacle(name string, ssid equipment.SharedSSID, wlan unifi.Record) engine.Diff {
	switch security, length := w.fields(name, ssid)["security"], len(w.passphrases[name]); {
	case security == "wpaeap" && wlan.String("security") != security:
		return engine.ByHand("set it up in UniFi as %s, with its RADIUS profile, and run this again", ssid.Security)
	case security == "wpapsk" && (length > 0 || wlan.String("security") != security) && (length < 8 || length > 64):
		return engine.ByHand("write its passphrase, of 8 to 63 characters, into %s (mode 0600) as %s=PASSPHRASE", secretsFile(), name)
	}
	if _, err := w.macsOf(name, ssid); err != nil && (wlan == nil || w.followsInventory(wlan)) {
		return engine.ByHand("%s", err)
	}
	return engine.Diff{}
}

func (w *wireless) diffMissing(name string, ssid equipment.SharedSSID) engine.Diff {
	if !ssid.Enabled {
		return engine.Diff{}
	}
	if change := w.obstacle(name, ssid, nil); change.Action != "" {
		return change
	}
	offer := engine.Describe(engine.Harmless, "%s, in zone %s, on %s", ssid.Security, ssid.Zone, pointsOf(ssid))
	return engine.Diff{Action: engine.Create, Changes: []engine.Change{offer}}
}

func (w *wireless) diff(name string, ssid equipment.SharedSSID, wlan unifi.Record) engine.Diff {
	if change := w.obstacle(name, ssid, wlan); change.Action != "" {
		return change
	}
	var changes []engine.Change
	if tag := unifi.TagOf(unifi.Find(w.snapshot[unifi.Networks], "_id", wlan.String("networkconf_id"))); tag != ssid.VLAN && ssid.Enabled {
		changes = append(changes, engine.Set(engine.DropsVLAN, "VLAN", tag, ssid.VLAN))
	}
	if w.followsInventory(wlan) && !w.groupAgrees(name, ssid) {
		changes = append(changes, engine.Describe(engine.Interrupts, "it is offered on %s", pointsOf(ssid)))
	}
	fields := w.fields(name, ssid)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		switch have, want := cmp.Or(wlan.String(field), "false"), fmt.Sprint(fields[field]); {
		case have == want:
		case field == "x_passphrase":
			changes = append(changes, engine.Describe(engine.Interrupts, "its passphrase is not the one in %s", secretsFile()))
		case field == "enabled" && !ssid.Enabled:
			changes = append(changes, engine.Set(engine.DropsVLAN, field, have, want))
		default:
			changes = append(changes, engine.Set(engine.Interrupts, field, have, want))
		}
	}
	return engine.UpdateFor(changes...)
}

// initial is what a new WLAN needs besides: the default group of users, and a group of access points.
func (w *wireless) initial(ctx context.Context, name string, points unifi.Record) (map[string]any, error) {
	groups, err := w.List(ctx, unifi.UserGroups)
	users := defaultAmong(groups)
	if err == nil && (users == nil || points == nil) {
		err = errors.New("unifi lists no group of users or of access points for it")
	}
	return map[string]any{
		"name": name, "wpa_mode": "wpa2", "wpa_enc": "ccmp", "wlan_band": "both",
		"usergroup_id": users.String("_id"), "ap_group_mode": "groups", "ap_group_ids": []string{points.String("_id")},
	}, err
}

func defaultAmong(groups []unifi.Record) unifi.Record {
	return unifi.Find(groups, "attr_no_delete", "true")
}

func (w *wireless) write(ctx context.Context, name string, ssid equipment.SharedSSID, wlan unifi.Record) error {
	fields := w.fields(name, ssid)
	switch is, was := fields["wpa3_support"] == true, wlan.Bool("wpa3_support", false); {
	case is && !was: // WPA3 does not work without it
		fields["pmf_mode"] = "required"
	case was && !is: // and many of the clients that need WPA2 not with it
		fields["pmf_mode"] = "optional"
	}
	if ssid.Enabled {
		networks, err := w.AddNetworks(ctx, map[int]string{ssid.VLAN: ssid.Zone}, ssid.VLAN)
		if err != nil {
			return err
		}
		fields["networkconf_id"] = networks[ssid.VLAN]
	}
	if wlan == nil || w.followsInventory(wlan) {
		if err := w.saveGroup(ctx, name, ssid); err != nil {
			return err
		}
	}
	if wlan == nil {
		initial, err := w.initial(ctx, name, w.groupOf(name))
		if err != nil {
			return err
		}
		maps.Copy(fields, initial)
	}
	return w.Save(ctx, unifi.WLANs, wlan.String("_id"), fields)
}
