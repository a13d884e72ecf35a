// Package switches is switch-controller: it keeps the inventory of switches, and the VLANs on the ports that are declared in it.
package switches

import (
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/planecmd"
	"mothership/internal/controller/switches/driver"
	"mothership/internal/network"
	"mothership/internal/network/equipment"
)

const program = "switch-controller"

var (
	controllers = &planecmd.Section{File: equipment.ActualFile, Key: equipment.Controllers, Noun: "controller", Settings: planecmd.DeviceSettings[:3]}
	switches    = &planecmd.Section{
		File: equipment.ActualFile, Key: equipment.Switches, Noun: "switch",
		Settings: append([]cli.Setting{{Flag: "controller", Field: "controller", Usage: "the `NAME` of its controller"}}, planecmd.DeviceSettings...),
		Check: func(e equipment.Entry) error {
			if e.Vendor() == equipment.MikroTik && e.Address() == "" {
				return cli.Usagef("a MikroTik switch needs --ip")
			}
			return nil
		},
	}
	ports = &planecmd.Section{
		File: equipment.ActualFile, Key: "ports", Noun: "port", Parent: switches,
		Settings: []cli.Setting{
			{Flag: "type", Field: "type", Usage: "`node`, switch, ap or uplink for a trunk; device for a port in one zone"},
			{Flag: "zone", Field: "zone", Usage: "the `ZONE` of a device"},
			{Flag: "target", Field: "target", Usage: "the `NAME` of what is plugged in"},
			{Flag: "target-port", Field: "targetPort", Usage: "the `PORT` at that end"},
			{Flag: "description", Field: "description", Usage: "any `TEXT`"},
		},
		Check: func(e equipment.Entry) error {
			if !slices.Contains(equipment.PortTypes, e.Word("type")) {
				return cli.Usagef("--type is one of %s", strings.Join(equipment.PortTypes, ", "))
			}
			if e.Word("type") == "device" && e.String("zone") == "" {
				return cli.Usagef("a device's port needs --zone")
			}
			return nil
		},
	}
)

// Component declares switch-controller.
func Component() cli.Component {
	commands := []*cli.Command{
		{Name: "list", Summary: "List the switches", Example: "list", Run: switches.List("vendor", "managed", "managementIp", "model", "location")},
		{Name: "show", Args: "SWITCH", Summary: "Show a switch", Example: "show core", Run: switches.Show},
		{Name: "list-ports", Args: "SWITCH", Summary: "List a switch's declared ports", Example: "list-ports core", Run: ports.List("type", "zone", "target", "targetPort")},
		{
			Name: "add-controller", Args: "NAME", Summary: "Add a UniFi controller", Example: "add-controller unifi --vendor unifi --ip https://unifi.mgmt.internal",
			Flags: cli.SettingFlags(controllers.Settings), Run: controllers.Add,
		},
		{Name: "remove-controller", Args: "NAME", Summary: "Forget a controller", Example: "remove-controller unifi", Run: controllers.Remove},
		{
			Name: "add-switch", Args: "SWITCH", Summary: "Add a switch", Example: "add-switch core --vendor mikrotik --ip 10.0.0.20",
			Flags: cli.SettingFlags(switches.Settings), Run: switches.Add,
		},
		{Name: "remove-switch", Args: "SWITCH", Summary: "Forget a switch, and leave it as it is", Example: "remove-switch core", Run: switches.Remove},
		{
			Name: "add-port", Args: "SWITCH PORT", Summary: "Declare a port, which makes its VLANs ours", Example: "add-port core ether2 --type node --target tappaas1",
			Flags: cli.SettingFlags(ports.Settings), Run: ports.Add,
		},
		{
			Name: "update-port", Args: "SWITCH PORT", Summary: "Change a port", Example: "update-port core ether5 --type device --zone home",
			Flags: cli.SettingFlags(ports.Settings), Run: ports.Update,
		},
		{Name: "remove-port", Args: "SWITCH PORT", Summary: "Forget a port, and leave it as it is", Example: "remove-port core ether5", Run: ports.Remove},
		{Name: "confirm", Args: "[SWITCH]", Summary: "Record that the printed steps are done on a switch that is set by hand", Example: "confirm attic", Run: planecmd.Confirm(driver.Confirm)},
	}
	return cli.Component{
		Name: program, Summary: "Keep the zones' VLANs on the switches",
		Commands: planecmd.Commands(network.Switch, driver.Converge, commands),
		Checks:   checks(),
	}
}
