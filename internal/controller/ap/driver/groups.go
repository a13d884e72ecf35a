package driver

import (
	"context"
	"maps"
	"slices"
	"strings"

	"mothership/internal/device/unifi"
	"mothership/internal/network/equipment"
)

// groupPrefix starts the name of the group of access points that each new SSID gets. UniFi offers a WLAN on the groups that it lists.
const groupPrefix = "Mothership for "

func (w *wireless) groupOf(ssid string) unifi.Record {
	return unifi.Find(w.snapshot[unifi.APGroups], "name", groupPrefix+ssid)
}

// followsInventory reports whether a WLAN lists its own group. Where one that does not is offered is the owner's choice.
func (w *wireless) followsInventory(wlan unifi.Record) bool {
	return slices.Contains(wlan.Strings("ap_group_ids"), w.groupOf(wlan.String("name")).String("_id"))
}

func pointsOf(ssid equipment.SharedSSID) string {
	return strings.Join(slices.Sorted(maps.Keys(ssid.Points)), ", ")
}

func (w *wireless) macsOf(name string, ssid equipment.SharedSSID) (macs []string, err error) {
	for point, address := range ssid.ByHand {
		if d, _ := w.snapshot.Device(point, address); slices.Contains(w.groupOf(name).Strings("device_macs"), d.String("mac")) {
			macs = append(macs, d.String("mac"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ssid.Points)) {
		point, err := w.snapshot.Device(name, ssid.Points[name])
		if err != nil {
			return nil, err
		}
		macs = append(macs, point.String("mac"))
	}
	return slices.Compact(slices.Sorted(slices.Values(macs))), nil
}

func (w *wireless) groupAgrees(name string, ssid equipment.SharedSSID) bool {
	macs, _ := w.macsOf(name, ssid) // obstacle tells of one that is missing
	return slices.Equal(slices.Sorted(slices.Values(w.groupOf(name).Strings("device_macs"))), macs)
}

func (w *wireless) saveGroup(ctx context.Context, name string, ssid equipment.SharedSSID) error {
	macs, err := w.macsOf(name, ssid)
	if err != nil || w.groupAgrees(name, ssid) {
		return err
	}
	if err := w.Save(ctx, unifi.APGroups, w.groupOf(name).String("_id"), map[string]any{"name": groupPrefix + name, "device_macs": macs}); err != nil {
		return err
	}
	w.snapshot[unifi.APGroups], err = w.List(ctx, unifi.APGroups)
	return err
}

// remove deletes a WLAN, and its group unless the owner has put another WLAN on that.
func (w *wireless) remove(ctx context.Context, wlan unifi.Record) error {
	group := w.groupOf(wlan.String("name")).String("_id")
	shared := slices.ContainsFunc(w.snapshot[unifi.WLANs], func(other unifi.Record) bool {
		return other != wlan && slices.Contains(other.Strings("ap_group_ids"), group)
	})
	if err := w.Delete(ctx, unifi.WLANs, wlan.String("_id")); err != nil || shared || !w.followsInventory(wlan) {
		return err
	}
	return w.Delete(ctx, unifi.APGroups, group)
}
