// Package api is Podman's bindings with a time limit on every call and a class on every error.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/containers/podman/v5/pkg/bindings"
	"github.com/containers/podman/v5/pkg/errorhandling"

	"mothership/internal/engine"
	"mothership/internal/engine/recent"
	"mothership/internal/files"
	"mothership/internal/site/settings"
)

// callLimit bounds a call that has no reason to take long.
const callLimit = 2 * time.Minute

// A Client is one connection to Podman.
type Client struct {
	connection context.Context // the bindings keep theirs in a context
	address    string
	// Host is where published ports are reached, and Local says that this is our own machine.
	Host  string
	Local bool
	// Direct says that containers' own addresses can be reached, which takes a Podman that runs here as root.
	Direct bool

	// The watcher's passes over many topologies share these lists.
	containers recent.Reading[[]Container]
	networks   recent.Reading[[]Network]
	volumes    recent.Reading[map[string]*Volume]
}

// Apart returns a client on the same connection that shares no list. It is for a caller with a time limit of its own,
// which must not wait behind others, nor hand them its timeout.
func (c *Client) Apart() *Client {
	return &Client{connection: c.connection, address: c.address, Host: c.Host, Local: c.Local, Direct: c.Direct}
}

// Runtime names the Podman that the client is connected to.
func (c *Client) Runtime() string {
	if path, err := filepath.EvalSymlinks(strings.TrimPrefix(c.address, "unix://")); c.Local && err == nil {
		return "unix://" + path
	}
	return c.address
}

// Address is where Podman is looked for.
func Address(s settings.Podman) string {
	address := cmp.Or(os.Getenv("CONTAINER_HOST"), s.Socket)
	if address == "" {
		address = "/var/run/podman/podman.sock"
		own := filepath.Join(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid())), "podman/podman.sock")
		const writable = 2
		if os.Getuid() != 0 && syscall.Access(address, writable) != nil && files.Exists(own) {
			address = own
		}
	}
	if !strings.Contains(address, "://") {
		absolute, _ := filepath.Abs(address)
		return "unix://" + absolute
	}
	return address
}

// Connect reaches Podman.
func Connect(ctx context.Context, s settings.Podman) (*Client, error) {
	address := Address(s)
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the address of Podman's socket is not a URL")
	}
	c := &Client{address: parsed.Redacted(), Host: parsed.Hostname()}
	if parsed.Scheme == "unix" {
		var stat syscall.Stat_t
		if err := syscall.Stat(strings.TrimPrefix(address, "unix://"), &stat); err != nil {
			return nil, c.unreachable(err)
		}
		c.Host, c.Local, c.Direct = "127.0.0.1", true, stat.Uid == 0
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if c.connection, err = bindings.NewConnection(ctx, address); err != nil {
		return nil, c.unreachable(err)
	}
	return c, nil
}

// This is the first Podman that has all that we use, such as reading a secret's value.
const oldestMajor, oldestMinor = 4, 7

// CheckVersion refuses a Podman that is too old. It would ignore the options that it does not know.
func (c *Client) CheckVersion() error {
	if v := bindings.ServiceVersion(c.connection); v.Major < oldestMajor || v.Major == oldestMajor && v.Minor < oldestMinor {
		return engine.PermanentFault("podman-too-old", fmt.Errorf("the Podman at %s is version %s, and Mothership needs %d.%d or later: upgrade it",
			c.address, v, oldestMajor, oldestMinor))
	}
	return nil
}

func (c *Client) unreachable(err error) error {
	var request *url.Error
	if errors.As(err, &request) {
		err = request.Err
	}
	remedy := "start it with 'systemctl enable --now podman.socket'"
	if errors.Is(err, context.DeadlineExceeded) {
		remedy = "restart it with 'systemctl restart podman.socket podman.service'"
	}
	if strings.HasPrefix(c.address, "ssh://") {
		remedy += " there, and name the key as that host's IdentityFile in ~/.ssh/config"
	}
	return engine.TransientFault("socket", fmt.Errorf("no answer from Podman at %s (%w): %s", c.address, err, remedy))
}

// bound is the caller's context, with the values of the connection's.
type bound struct {
	context.Context
	connection context.Context
}

func (b bound) Value(key any) any {
	if value := b.Context.Value(key); value != nil {
		return value
	}
	return context.WithoutCancel(b.connection).Value(key)
}

// ask makes one call. Failing to reach Podman is a transient fault; Podman's own refusals pass through.
func ask[T any](ctx context.Context, c *Client, limit time.Duration, call func(context.Context) (T, error)) (T, error) {
	if err := ctx.Err(); errors.Is(err, context.Canceled) { // the bindings would try three times, and pause for 0.6 s
		return *new(T), err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	reply, err := call(bound{ctx, c.connection})
	if errors.As(err, new(*url.Error)) && !errors.Is(err, context.Canceled) {
		err = c.unreachable(err)
	}
	return reply, err
}

// change makes a call that is seen through even if the caller gives up, so that its effect is never in doubt.
func (c *Client) change(ctx context.Context, limit time.Duration, call func(context.Context) error) error {
	_, err := ask(context.WithoutCancel(ctx), c, limit, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}

// status is the HTTP status with which Podman refused, or 0.
func status(err error) int {
	var refusal *errorhandling.ErrorModel
	if errors.As(err, &refusal) {
		return refusal.ResponseCode
	}
	return 0
}

// IsMissing reports whether Podman said that there is no such object.
func IsMissing(err error) bool { return status(err) == http.StatusNotFound }

// UnlessMissing passes over the error for an object that is gone.
func UnlessMissing(err error) error {
	if IsMissing(err) {
		return nil
	}
	return err
}

func mentions(err error, phrases ...string) bool {
	for _, phrase := range phrases {
		if err != nil && strings.Contains(strings.ToLower(err.Error()), phrase) {
			return true
		}
	}
	return false
}

// rejected classifies Podman's refusal to create something. It uses status 500 for bad specs and for its own troubles alike.
func rejected(err error) error {
	if status(err) == 0 || mentions(err, "no space left", "database is locked", "already in use", "resource temporarily unavailable", "cannot allocate") {
		return err
	}
	return engine.PermanentFault("spec-rejected", fmt.Errorf("rejected by Podman: %w", err))
}
