package repo

import (
	"fmt"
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
		return Redact(address)
	}
	host := strings.ToLower(endpoint.Host)
	if port := endpoint.Port; port != 0 && port != 22 && port != 80 && port != 443 {
		host = fmt.Sprintf("%s:%d", host, port)
	}
	return host + strings.TrimSuffix(path.Clean("/"+endpoint.Path), ".git")
}

func isLocal(address string) bool {
	endpoint, err := transport.NewEndpoint(address)
	return err == nil && endpoint.Protocol == "file"
}

// server matches the part of an address before its path.
var server = regexp.MustCompile(`^(\w+://[^/]*|[^/:]+:)`)

// resolve completes a submodule's address that starts with ./ or ../ from that of its repository. It never leaves that server.
func resolve(parent, address string) string {
	if !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return address
	}
	prefix := server.FindString(parent)
	dir := strings.TrimPrefix(parent, prefix)
	if strings.Contains(prefix, "://") {
		dir = "/" + dir
	}
	return prefix + path.Join(dir, address)
}

// SameOrigin reports whether two addresses name one repository.
func SameOrigin(a, b string) bool { return canonical(a) == canonical(b) }

// NameOf derives a repository's name from its address.
func NameOf(address string) string { return path.Base(canonical(address)) }

// Redact hides the token or password in an address.
func Redact(address string) string {
	return login.ReplaceAllString(address, "$1$2")
}

// login is not left to a URL parser: a password that was pasted in unescaped makes the address invalid, and is still secret.
// The plain user of an SSH address is not.
var login = regexp.MustCompile(`(?i)(\w+://)[^/@:\s]*:\S*@|(https?://)[^/\s]+@`)
