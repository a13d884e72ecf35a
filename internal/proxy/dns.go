package proxy

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"mothership/internal/site/settings"
)

// PodmanRange is where Podman puts its networks, unless it is told otherwise.
const PodmanRange = "10.88.0.0/15"

// RecordAdvice names the DNS record that a route needs.
func RecordAdvice(s settings.Proxy, route Route) string {
	if route.Public {
		return fmt.Sprintf("It needs the DNS record '%s A <your public address>', and the ports 80 and 443 must lead from there to this machine.", route.Host)
	}
	address, err := OwnAddress(s)
	switch {
	case err != nil:
		return fmt.Sprintf("It needs the DNS record '%s A <address of this machine>'.", route.Host)
	case address.Is6():
		return fmt.Sprintf("It needs the DNS record '%s AAAA %s'.", route.Host, address)
	}
	return fmt.Sprintf("It needs the DNS record '%s A %s'.", route.Host, address)
}

// OwnAddress is where the site's clients reach this machine: that of the settings, else the first IPv4 address outside Podman's networks.
func OwnAddress(s settings.Proxy) (netip.Addr, error) {
	if s.Address != "" {
		return netip.ParseAddr(s.Address)
	}
	for _, address := range ownAddresses() {
		if address.Is4() && address.IsGlobalUnicast() && !netip.MustParsePrefix(PodmanRange).Contains(address) {
			return address, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("cannot determine this machine's address: set proxy.address in %s", settings.Path())
}

func ownAddresses() (own []netip.Addr) {
	addresses, _ := net.InterfaceAddrs() // without them, the callers ask for the setting
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

// CheckRecord looks a route's host name up. A private one must lead to this machine. A public one may lead to a router.
func CheckRecord(ctx context.Context, s settings.Proxy, route Route) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", route.Host)
	if err != nil {
		return fmt.Errorf("the name does not resolve. %s", RecordAdvice(s, route))
	}
	isOwn := func(address netip.Addr) bool {
		return slices.Contains(ownAddresses(), address.Unmap()) || address.Unmap().String() == s.Address
	}
	if !route.Public && !slices.ContainsFunc(found, isOwn) {
		return fmt.Errorf("the name leads to %s, which is not this machine. %s", found[0].Unmap(), RecordAdvice(s, route))
	}
	return nil
}
