package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"mothership/internal/site/settings"
)

// ErrNoCertificate means that the proxy runs, and has no certificate that browsers would take for a host name.
var ErrNoCertificate = errors.New("it has no certificate")

// OwnCA is the name of the certificate authority for private routes.
const OwnCA = "Mothership"

// Certificate returns the certificate that the proxy shows for a route. It returns ErrDown if nothing listens.
func Certificate(ctx context.Context, s settings.Proxy, route Route) (*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", s.HTTPSPort))
	if err != nil {
		return nil, ErrDown
	}
	defer connection.Close()
	client := tls.Client(connection, &tls.Config{ServerName: route.Host, InsecureSkipVerify: true}) //nolint:gosec // it is only looked at
	if err := client.HandshakeContext(ctx); ctx.Err() != nil {
		return nil, ErrDown
	} else if err != nil {
		return nil, ErrNoCertificate
	}
	leaf := client.ConnectionState().PeerCertificates[0]
	if route.Public && strings.HasPrefix(leaf.Issuer.CommonName, OwnCA+" ") { // it is left from the time when the route was private
		return nil, ErrNoCertificate
	}
	return leaf, nil
}

// ExpiresSoon reports whether a certificate should have been renewed by now. Caddy renews when a third of the lifetime is left.
func ExpiresSoon(leaf *x509.Certificate, now time.Time) bool {
	const notice = 14 * 24 * time.Hour
	return leaf.NotAfter.Sub(now) < min(notice, leaf.NotAfter.Sub(leaf.NotBefore)/6)
}
