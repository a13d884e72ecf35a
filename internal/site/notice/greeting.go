package notice

import (
	"context"
	"net"
	"net/url"
	"os"
	"strings"
)

// greeting is the name that this host gives in EHLO. RFC 5321 allows a full domain name or an address
// in brackets, and many servers refuse a bare host name.
func greeting(ctx context.Context, server string) string {
	if name, _ := os.Hostname(); strings.Contains(name, ".") {
		return name
	}
	address := addressTowards(ctx, server)
	if address.To4() == nil {
		return "[IPv6:" + address.String() + "]"
	}
	return "[" + address.String() + "]"
}

// addressTowards asks the kernel from which address it reaches a server. Nothing is sent to the server.
// Where there is no route, the mail will not get as far as a greeting.
func addressTowards(ctx context.Context, server string) net.IP {
	parsed, err := url.Parse(server)
	if err != nil {
		return net.IPv4zero
	}
	dialer := net.Dialer{Timeout: routeLimit}
	route, err := dialer.DialContext(ctx, "udp", net.JoinHostPort(parsed.Hostname(), "25"))
	if err != nil {
		return net.IPv4zero
	}
	defer route.Close()
	return route.LocalAddr().(*net.UDPAddr).IP
}
