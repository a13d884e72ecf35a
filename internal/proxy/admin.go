package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mothership/internal/engine"
	"mothership/internal/site"
)

// The admin socket, and the only folder of Dir that Caddy may write.
const (
	SocketFolder = "admin"
	SocketName   = "caddy.sock"
)

// ErrDown means that Caddy does not answer on its admin socket.
var ErrDown = errors.New("the proxy does not run")

// Admin is Caddy's admin API.
type Admin struct{ Root site.Root }

// shortPath goes through a folder's descriptor, since the path of a socket is limited to about 100 bytes.
func shortPath(folder *os.File, name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name)
}

func (a Admin) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	folder, err := os.Open(filepath.Join(Dir(a.Root), SocketFolder))
	if err != nil {
		return nil, ErrDown
	}
	defer folder.Close()
	connection, err := new(net.Dialer).DialContext(ctx, "unix", shortPath(folder, SocketName))
	if err != nil {
		return nil, ErrDown
	}
	return connection, nil
}

func (a Admin) call(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://127.0.0.1"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Cache-Control", "must-revalidate") // a load of the same config tries missing certificates again
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DialContext: a.dial, DisableKeepAlives: true}}
	reply, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(reply.Body, 2000))
		return fmt.Errorf("the proxy refuses %s: %s", path, bytes.TrimSpace(text))
	}
	if answer == nil {
		return nil
	}
	return json.NewDecoder(reply.Body).Decode(answer)
}

// Get reads a path of the API.
func (a Admin) Get(ctx context.Context, path string, answer any) error {
	return a.call(ctx, http.MethodGet, path, nil, answer)
}

// Load replaces Caddy's config. After an error, Caddy keeps the config that it had.
func (a Admin) Load(ctx context.Context, config []byte) error {
	return a.call(ctx, http.MethodPost, "/load", config, nil)
}

// DrainLimit is how long requests that are under way get to finish.
const DrainLimit = 15 * time.Second

// Drain waits until no request is under way behind gates that are held. It fails only after DrainLimit.
func (a Admin) Drain(ctx context.Context, gates []Gate) error {
	var dials []string
	for _, gate := range gates {
		dials = append(dials, gate.OpenDial(), gate.VisitorsDial())
	}
	ctx, cancel := context.WithTimeout(ctx, DrainLimit)
	defer cancel()
	quiet := 0
	return engine.Poll(ctx, engine.NoLimit, 5*time.Millisecond, func() (bool, error) {
		var upstreams []upstream
		if err := a.Get(ctx, "/reverse_proxy/upstreams", &upstreams); err != nil {
			return errors.Is(err, ErrDown), nil
		}
		if !slices.ContainsFunc(upstreams, func(u upstream) bool { return u.Requests > 0 && slices.Contains(dials, u.Address) }) {
			quiet++
		}
		return quiet == 2, nil // a request may have passed the gate, and not be counted yet
	})
}

type upstream struct {
	Address  string `json:"address"`
	Requests int    `json:"num_requests"`
}
