package repo

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

// scpLike matches user@host:path and host:path, but not host:8443/path.
var scpLike = regexp.MustCompile(`^([^@/]+@[^:/]+:|[^:/]+:($|[^0-9]))`)

func isBare(address string) bool {
	return !strings.Contains(address, "://") && !strings.HasPrefix(address, "/") && !scpLike.MatchString(address)
}

// expand completes a bare address such as codeberg.org/owner/name.
func expand(address string) string {
	if address = strings.TrimSpace(address); !isBare(address) {
		return address
	}
	return "https://" + strings.TrimSuffix(strings.TrimRight(address, "/"), ".git") + ".git"
}

// canonical is the same for every spelling of one origin: scheme, user, ".git" and the scp form do not count.
func canonical(address string) string {
	endpoint, err := transport.NewEndpoint(expand(address))
	if err != nil {
		return address
	}
	host := strings.ToLower(endpoint.Host)
	if port := endpoint.Port; port != 0 && port != 22 && port != 80 && port != 443 {
		host = fmt.Sprintf("%s:%d", host, port)
	}
	return host + strings.TrimSuffix(path.Clean("/"+endpoint.Path), ".git")
}

// SameOrigin reports whether two addresses name one repository.
func SameOrigin(a, b string) bool { return canonical(a) == canonical(b) }

// NameOf derives a repository's name from its address.
func NameOf(address string) string { return path.Base(canonical(address)) }

// Redact hides the token or password in an address.
func Redact(address string) string {
	if u, err := url.Parse(address); err == nil && u.User != nil && strings.HasPrefix(u.Scheme, "http") {
		u.User = nil
		return u.String()
	}
	return address
}

var loginInURL = regexp.MustCompile(`://[^/@\s]+@`)
