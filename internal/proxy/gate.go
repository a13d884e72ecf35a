package proxy

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
)

// Mount is where Caddy's container sees Dir.
const Mount = "/proxy"

// A Gate tells Caddy where one container is, or that requests for it must wait. It is a folder that Caddy reads for each request,
// so a change needs no reload. A reload would close idle connections, and fail the requests that wait.
//
//	open/ADDRESS  exists while visitors may pass. Listing a folder is Caddy's cheapest way to learn an address.
//	visitors      an address, Held or Stopped. A request that waits reads it before each try.
//	scripts       the same, for the module's own scripts.
type Gate struct{ Topology, Container string }

// What a gate has in place of an address.
const (
	// Held is an address that refuses every connection, so Caddy keeps trying.
	Held = "unix/" + Mount + "/held"
	// Stopped is an address that Caddy cannot dial, so it gives up at once.
	Stopped = "stopped:1-2"
)

// The entries of a gate's folder.
const (
	openFolder   = "open"
	visitorsFile = "visitors"
	scriptsFile  = "scripts"
)

// gateMode lets the site's user read what root has written. Dir keeps all others out.
const gateMode = 0o644

// Patience is how long a request waits at a gate.
const Patience = 30 * time.Second

const gatesName = "gates"

// GatesDir holds the gates of one topology.
func GatesDir(root site.Root, topology string) string {
	return filepath.Join(Dir(root), gatesName, topology)
}

func (g Gate) onHost(root site.Root, entry string) string {
	return filepath.Join(GatesDir(root, g.Topology), g.Container, entry)
}

func (g Gate) inCaddy(entry string) string {
	return path.Join(Mount, gatesName, g.Topology, g.Container, entry)
}

// OpenFolder is the folder that Caddy lists.
func (g Gate) OpenFolder() string {
	return path.Join(Mount, fastLink, g.Topology, g.Container, openFolder)
}

// OpenDial is Caddy's upstream for the address that it has found in OpenFolder. Caddy counts requests by the text of an upstream.
// The last placeholder is empty, and only makes that text unique.
func (g Gate) OpenDial() string {
	return "tcp{http.matchers.file.relative}{gate." + g.Topology + "/" + g.Container + "}"
}

// VisitorsDial is Caddy's upstream for a request that may have to wait.
func (g Gate) VisitorsDial() string { return "{file." + g.inCaddy(visitorsFile) + "}" }

// StreamsDial is VisitorsDial under another text, so that Drain does not count the streams, which never finish.
func (g Gate) StreamsDial() string { return g.VisitorsDial() + "{gate.stream}" }

// ScriptsDial is Caddy's upstream for the module's scripts.
func (g Gate) ScriptsDial() string { return "{file." + g.inCaddy(scriptsFile) + "}" }

// Visitors returns where visitors are sent, or "" if the gate does not exist.
func (g Gate) Visitors(root site.Root) string {
	text, _ := os.ReadFile(g.onHost(root, visitorsFile))
	return string(text)
}

// HasAddress reports whether visitors are sent to a container.
func (g Gate) HasAddress(root site.Root) bool { return isAddress(g.Visitors(root)) }

func isAddress(target string) bool { return target != "" && target != Held && target != Stopped }

// IsRefused reports whether visitors are sent to an address on which nothing listens. A slow answer proves nothing.
func (g Gate) IsRefused(ctx context.Context, root site.Root) bool {
	address := g.Visitors(root)
	if !isAddress(address) {
		return false
	}
	dialer := net.Dialer{Timeout: 250 * time.Millisecond}
	connection, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		_ = connection.Close() // nothing was sent
	}
	return errors.Is(err, syscall.ECONNREFUSED) && g.Visitors(root) == address
}

// HeldSince reports whether visitors must wait, and since when.
func (g Gate) HeldSince(root site.Root) (since time.Time, held bool) {
	info, err := os.Stat(g.onHost(root, visitorsFile))
	if err != nil {
		return since, false
	}
	return info.ModTime(), g.Visitors(root) == Held
}

// Set gives visitors and scripts an address each, or Held, or Stopped. It writes only what differs.
func (g Gate) Set(root site.Root, visitors, scripts string) error {
	open := g.onHost(root, openFolder)
	entries, err := os.ReadDir(open)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.Join(files.MakeDir(Dir(root), 0o700), files.MakeDir(open, 0o700))
	}
	for _, entry := range entries {
		if entry.Name() != visitors {
			err = errors.Join(err, os.Remove(filepath.Join(open, entry.Name())))
		}
	}
	err = errors.Join(err, g.write(root, visitorsFile, visitors), g.write(root, scriptsFile, scripts))
	if err != nil || visitors == Held || visitors == Stopped || files.Exists(filepath.Join(open, visitors)) {
		return err
	}
	return os.WriteFile(filepath.Join(open, visitors), nil, gateMode)
}

// write does not sync, since requests wait meanwhile. After a power cut, each gate is set again before its container starts.
func (g Gate) write(root site.Root, name, content string) error {
	file := g.onHost(root, name)
	if text, _ := os.ReadFile(file); string(text) == content {
		return nil
	}
	if err := os.WriteFile(file+".new", []byte(content), gateMode); err != nil {
		// On a full disk, an empty file still holds requests.
		return errors.Join(err, os.Truncate(file, 0))
	}
	if err := os.Rename(file+".new", file); err != nil {
		return err
	}
	now := time.Now()
	return os.Chtimes(GatesDir(root, g.Topology), now, now) // the watcher looks at this time
}

// Remove deletes the gate.
func (g Gate) Remove(root site.Root) error {
	err := os.RemoveAll(g.onHost(root, ""))
	_ = os.Remove(GatesDir(root, g.Topology)) // it stays while it has other gates
	return err
}

// Gates lists the gates that a topology has on disk.
func Gates(root site.Root, topology string) (gates []Gate) {
	entries, _ := os.ReadDir(GatesDir(root, topology)) // most topologies have none
	for _, entry := range entries {
		gates = append(gates, Gate{topology, entry.Name()})
	}
	return gates
}

// Gate is the gate of the route's container.
func (r Route) Gate() Gate { return Gate{r.Owner, r.Container} }
