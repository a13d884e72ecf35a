// Package ap is ap-controller: it keeps the inventory of access points, and their SSIDs on the zones' VLANs.
package ap

import (
	"context"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/planecmd"
	"mothership/internal/controller/ap/driver"
	"mothership/internal/network"
	"mothership/internal/network/equipment"
)

const program = "ap-controller"

var (
	points = &planecmd.Section{File: equipment.DesiredFile, Key: equipment.AccessPoints, Noun: "access point", Settings: planecmd.DeviceSettings}
	links  = &planecmd.Section{File: equipment.DesiredFile, Key: equipment.AccessPoints, Noun: "access point", Settings: []cli.Setting{
		{Flag: "switch", Field: "uplinkSwitch", Usage: "the `SWITCH` that it is plugged into"}, {Flag: "port", Field: "uplinkPort", Usage: "the `PORT` there"},
	}}
	ssids = &planecmd.Section{
		File: equipment.DesiredFile, Key: "ssids", Noun: "SSID", Parent: points,
		Settings: []cli.Setting{
			{Flag: "zone", Field: "zone", Usage: "the `ZONE` of its clients"},
			{Flag: "security", Field: "security", Usage: "`wpa2-personal` (the default), " + strings.Join(equipment.Securities[1:], ", ")},
		},
		Check: func(e equipment.Entry) error {
			switch ssid := equipment.SSIDOf(e); {
			case ssid.Zone == "":
				return cli.Usagef("an SSID needs --zone")
			case len(e.Name) > 32:
				return cli.Usagef("an SSID has at most 32 bytes")
			case !slices.Contains(equipment.Securities, ssid.Security):
				return cli.Usagef("--security is one of %s", strings.Join(equipment.Securities, ", "))
			}
			return nil
		},
	}
)

// Component declares ap-controller.
func Component() cli.Component {
	commands := []*cli.Command{
		{Name: "list", Summary: "List the access points", Example: "list", Run: points.List("vendor", "managementIp", "uplinkSwitch", "uplinkPort")},
		{Name: "show", Args: "AP", Summary: "Show an access point", Example: "show hall", Run: points.Show},
		{Name: "add", Args: "AP", Summary: "Add an access point", Example: "add hall --vendor unifi", Flags: cli.SettingFlags(points.Settings), Run: points.Add},
		{Name: "remove", Args: "AP", Summary: "Remove an access point, with its SSIDs", Example: "remove hall", Run: points.Remove},
		{
			Name: "link", Args: "AP", Summary: "Say where an access point is plugged in, which makes that port a trunk", Example: "link hall --switch core --port 9",
			Flags: cli.SettingFlags(links.Settings), Run: links.Update,
		},
		{
			Name: "ssid", Args: "AP VERB [SSID]", Summary: "Add, remove or list an access point's SSIDs",
			Example: "ssid hall add Home --zone home\n" + program + " ssid hall list", Flags: cli.SettingFlags(ssids.Settings), Run: ssidVerb,
		},
		{Name: "confirm", Args: "[AP]", Summary: "Record that the printed steps are done on an access point that is set by hand", Example: "confirm shed", Run: planecmd.Confirm(driver.Confirm)},
	}
	return cli.Component{
		Name: program, Summary: "Keep the SSIDs on their zones' VLANs",
		Commands: planecmd.Commands(network.AP, driver.Converge, commands),
		Checks:   checks(),
	}
}

func ssidVerb(ctx context.Context, call *cli.Call) error {
	switch verb, named := call.Arg(1), call.Arg(2) != ""; {
	case verb == "add" && named:
		return ssids.Add(ctx, call)
	case verb == "remove" && named:
		return ssids.Remove(ctx, call)
	case verb == "list" && !named:
		return ssids.List("zone", "security", "enabled")(ctx, call)
	}
	return cli.Usagef("usage: %s ssid AP add SSID --zone ZONE | remove SSID | list", program)
}
