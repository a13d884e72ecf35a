package network

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"mothership/tests/harness"
	"mothership/tests/lansim"
)

func TestSSIDs(t *testing.T) {
	s := converged(t)
	s.UniFi.Records["wlanconf"] = append(s.UniFi.Records["wlanconf"], lansim.Record{"_id": "n", "name": "Neighbour"})
	s.UniFi.Logins++ // the stored session has expired
	s.Run("ap-controller", "ssid", "hall", "add", "Guests", "--zone", "guest", "--security", "wpa3-personal")
	harness.Contains(t, s.Expect(2, "ap-controller", "reconcile").Stdout, "Guests=PASSPHRASE")
	s.Write("home/.wlan-secrets.txt", "Guests=hush, café\n")
	out := s.Expect(1, "ap-controller", "reconcile", "--apply")
	if harness.Contains(t, out.Stdout, "InvalidPayload"); strings.Contains(out.String(), "hush") {
		t.Errorf("a refused passphrase is shown: %s", out)
	}
	s.Write("home/.wlan-secrets.txt", "Guests=hush, cafe\n")
	s.Run("ap-controller", "ssid", "hall", "remove", "Home")
	s.Run(manager, "reconcile", "--apply")
	s.Run(manager, "disable", "guest")
	s.Run(manager, "reconcile", "--apply")
	var left []string
	for _, wlan := range s.UniFi.Records["wlanconf"] {
		left = append(left, fmt.Sprint(wlan["name"], " ", cmp.Or(wlan["enabled"], "-"), " ", cmp.Or(wlan["pmf_mode"], "-")))
	}
	equal(t, "WLANs", strings.Join(left, ", "), "Neighbour - -, Guests false required")
	s.Run("ap-controller", "ssid", "hall", "remove", "Guests")
	s.Run("ap-controller", "ssid", "hall", "add", "Guests", "--zone", "home")
	s.Run(manager, "reconcile", "--apply")
	equal(t, "back on WPA2", s.UniFi.Find("wlanconf", "name", "Guests")["pmf_mode"], any("optional"))
}

func TestAnAccessPointTurnedManualKeepsItsSSIDs(t *testing.T) {
	s := converged(t)
	const file = "config/switch-configuration-desired.json"
	s.Write(file, strings.Replace(s.Read(file), `"vendor"`, `"managed": "manual", "vendor"`, 1))
	s.Run("ap-controller", "confirm")
	s.Run(manager, "reconcile", "--apply")
	equal(t, "WLANs", len(s.UniFi.Records["wlanconf"]), 1)
}

func TestAnSSIDIsOfferedWhereItIsListed(t *testing.T) {
	s := converged(t)
	offered := func(want string) {
		t.Helper()
		s.Run(manager, "reconcile", "--apply")
		equal(t, "the access points", fmt.Sprint(s.UniFi.Offers("Home")), want)
	}
	offered("[hall]")
	for _, name := range []string{"garden", "cellar"} {
		s.Run("ap-controller", "add", name, "--vendor", "unifi")
		s.Run("ap-controller", "ssid", name, "add", "Home", "--zone", "home")
	}
	harness.Contains(t, s.Expect(2, manager, "reconcile").Stdout, `has no device named "cellar"`)
	s.Run("ap-controller", "remove", "cellar")
	offered("[hall garden]")

	// One that is now set by hand keeps what it has.
	const file = "config/switch-configuration-desired.json"
	managed := s.Read(file)
	s.Write(file, strings.Replace(managed, `"vendor"`, `"managed": "manual", "vendor"`, 1))
	s.Run("ap-controller", "confirm")
	offered("[hall garden]")
	s.Write(file, managed)

	s.Run("ap-controller", "ssid", "hall", "remove", "Home")
	offered("[garden]")

	// One that the owner has placed, as on an existing site, stays where it is.
	wlan := s.UniFi.Find("wlanconf", "name", "Home")
	own := wlan["ap_group_ids"]
	wlan["ap_group_ids"] = []any{"all"}
	offered("[hall garden]")

	wlan["ap_group_ids"] = own
	s.Run("ap-controller", "remove", "garden")
	offered("[]")
	equal(t, "groups", len(s.UniFi.Records["apgroups"]), 1)
}

func TestAThrottledLoginIsWaitedOutAndNewRecordsAreWhole(t *testing.T) {
	s := converged(t)
	s.UniFi.Edit(func() { s.UniFi.Logins, s.UniFi.Throttled = 2, 2 })
	s.Run("ap-controller", "reconcile")
	network, wlan := s.UniFi.Find("networkconf", "name", "home"), s.UniFi.Find("wlanconf", "name", "Home")
	equal(t, "the network", network["enabled"] == true && network["networkgroup"] == "LAN", true)
	equal(t, "the WLAN", wlan["wlan_band"] == "both" && wlan["wpa_enc"] == "ccmp", true)
}
