package driver

import (
	"context"

	"mothership/internal/controller/opnsense/api"
	"mothership/internal/engine"
	"mothership/internal/network/firewall"
)

// caddyPorts is why Caddy does not start on a new firewall, and could take the web GUI's place after a reboot.
const caddyPorts = "Caddy needs the ports 80 and 443, so under System > Settings > Administration give the web GUI another port, " +
	"disable its redirect rule, and put that port into [opnsense] url"

// readStatus asks whether a service is running, stopped or disabled. It gives "" for one that is not installed.
func (d *driver) readStatus(ctx context.Context, service string) (string, error) {
	var reply struct{ Status string }
	err := d.api.Get(ctx, service+"/service/status", &reply)
	if api.Lacks(err) {
		return "", nil
	}
	return reply.Status, err
}

// diffService starts a service that has stopped. Enabling one is left to a person, since it may take the ports of another.
func (d *driver) diffService(service string) engine.Diff {
	switch status := d.statuses[service]; {
	case status == "stopped":
		return engine.UpdateFor(engine.Set(engine.Harmless, "state", "stopped", "running"))
	case status != "disabled":
		return engine.Diff{}
	case service == firewall.Caddy:
		return engine.ByHand("Caddy is switched off, so nothing is published. %s. Then enable Caddy under Services > Caddy > General Settings", caddyPorts)
	case service == firewall.Dnsmasq:
		return engine.ByHand("Dnsmasq is switched off, so it gives out no address and no name: " +
			"switch any other DHCP server off, and enable it under Services > Dnsmasq DNS & DHCP > General")
	}
	return engine.Diff{Warnings: []string{"Unbound is switched off, so from inside the site, the app's name does not lead straight to the proxy"}}
}
