package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/network/firewall"
	"mothership/internal/proxy"
)

// certificateWait is how long an apply waits for new certificates. Caddy goes on trying afterwards.
const certificateWait = 15 * time.Second

// follow does what comes after a load, without the lock: DNS, and a look at the new certificates. Neither fails the apply.
func (d *driver) follow(ctx context.Context, result *engine.Result) {
	after := proxy.Table{Routes: d.routes}
	for _, route := range d.changed {
		result.Notes = append(result.Notes, d.describe(route))
	}
	for _, owner := range d.owners {
		if err := d.publishNames(ctx, d.before.Of(owner), after.Of(owner)); err != nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("the firewall's DNS is not up to date for %s: %s", owner, err))
		}
	}
	awaited := d.changed
	if d.whole {
		awaited = after.Sorted()
	}
	_ = engine.Poll(ctx, certificateWait, 200*time.Millisecond, func() (bool, error) {
		awaited = slices.DeleteFunc(awaited, func(route proxy.Route) bool { return !d.lacksCertificate(route) })
		return len(awaited) == 0, nil
	})
	for _, route := range awaited {
		result.Warnings = append(result.Warnings, route.Host+" has no certificate yet. The proxy keeps trying; see 'mothership status'.")
	}
}

func (d *driver) lacksCertificate(route proxy.Route) bool {
	leaf, err := proxy.Certificate(context.Background(), d.site.Proxy, route) // it has its own time limit
	return errors.Is(err, proxy.ErrNoCertificate) || err == nil && route.Public && proxy.ExpiresSoon(leaf, time.Now())
}

// describe tells the owner what is left to do before a browser reaches a route.
func (d *driver) describe(route proxy.Route) string {
	text := fmt.Sprintf("%s is %s.", proxy.URL(d.site.Proxy, route.Host), route.Access())
	if route.Public || d.env.Settings.OPNsense.URL == "" {
		text += " " + proxy.RecordAdvice(d.site.Proxy, route)
	}
	if !route.Public && !d.site.isGiven(route) {
		text += " Browsers must trust the certificate that 'mothership proxy root' prints."
	}
	return text
}

// publishNames makes the firewall's DNS lead one owner's host names to this machine.
func (d *driver) publishNames(ctx context.Context, before, after []proxy.Route) error {
	known := slices.Concat(after, before)
	if d.env.Settings.OPNsense.URL == "" || len(known) == 0 {
		return nil
	}
	address, err := proxy.OwnAddress(d.site.Proxy)
	if err != nil {
		return err
	}
	var hosts []string
	for _, route := range after {
		hosts = append(hosts, route.Host)
	}
	name := known[0].Subject()
	if name == proxy.PortalOwner {
		name = "addon-portal"
	}
	return d.applyThrough(ctx, "opnsense-controller", firewall.NamesRequest(name, hosts, address))
}

// applyThrough has another controller apply a request. A step that has a problem is an error.
func (d *driver) applyThrough(ctx context.Context, controller string, request engine.Request) error {
	result, err := control.Apply(ctx, d.env, controller, request)
	return cmp.Or(err, result.Err())
}
