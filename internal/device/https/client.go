// Package https is the HTTP layer of every controller that talks to an outside system: verified TLS,
// time limits, retries, a limit on replies, and errors that hold no secret.
package https

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mothership/internal/engine"
	"mothership/internal/site/settings"
)

const (
	// MaxReply is the size of the largest reply that is read.
	MaxReply = 64 << 20
	// Parallel is how many requests one client has under way at most.
	Parallel = 16

	requestLimit = 60 * time.Second
	dialLimit    = 5 * time.Second
	tries        = 3
)

// A Client talks to one system. It is safe for use by several goroutines.
type Client struct {
	// Prepare signs each request.
	Prepare func(*http.Request)

	name    string
	bases   []string
	current atomic.Int32 // the base that last answered
	http    *http.Client
	secrets sync.Map
}

// New returns a client for the system that a table of the settings, such as "proxmox", describes.
func New(table string, d settings.Device) (*Client, error) {
	c := &Client{name: table, Prepare: func(*http.Request) {}}
	for _, address := range append([]string{d.URL}, d.FallbackURLs...) {
		u, err := url.Parse(address)
		// Plain HTTP would show the login to the network, so it is for a tunnel on this machine alone.
		if err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && (u.Scheme != "http" || !net.ParseIP(u.Hostname()).IsLoopback()) {
			return nil, fmt.Errorf("[%s] url must be https://HOST[:PORT], without a login", table)
		}
		c.bases = append(c.bases, strings.TrimRight(address, "/"))
	}
	config, err := tlsConfig(table, d)
	if err != nil {
		return nil, err
	}
	c.http = &http.Client{
		Timeout: requestLimit,
		Transport: &http.Transport{
			TLSClientConfig: config, DialContext: (&net.Dialer{Timeout: dialLimit}).DialContext, TLSHandshakeTimeout: 2 * dialLimit,
			MaxConnsPerHost: Parallel, MaxIdleConnsPerHost: Parallel,
		},
		// A redirect could carry the login to an address that nobody named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// URL is the address of the system.
func (c *Client) URL() string { return c.bases[c.current.Load()] }

// Conceal keeps secrets out of this client's errors, even if the system echoes them.
func (c *Client) Conceal(secrets ...string) {
	for _, secret := range secrets {
		if secret != "" {
			c.secrets.Store(secret, true)
			c.secrets.Store(strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret), true) // as a JSON reply has it
		}
	}
}

// Redact hides the concealed secrets in a text.
func (c *Client) Redact(text string) string {
	for secret := range c.secrets.Range {
		text = strings.ReplaceAll(text, secret.(string), "[secret]")
	}
	return text
}

// A Request is one call. Path is put after the system's URL as it is, so the caller escapes what it inserts.
type Request struct {
	Method, Path string
	Query        url.Values
	// Form is sent form-encoded, else JSON, unless that is nil too.
	Form url.Values
	JSON any
	// Repeatable says that sending it twice does no harm, as is true of every GET.
	Repeatable bool
}

// A Reply is what the system answered.
type Reply struct {
	Code   int
	Header http.Header
	Body   []byte
}

// A StatusError is a reply that is no success.
type StatusError struct {
	Reply
	text string
}

func (e *StatusError) Error() string { return e.text }

// Status returns the HTTP status behind an error, or 0.
func Status(err error) int {
	var refusal *StatusError
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return 0
}

// Do sends a request, and decodes the JSON of a successful reply into result, unless that is nil.
func (c *Client) Do(ctx context.Context, request Request, result any) error {
	reply, err := c.Send(ctx, request)
	if err != nil || result == nil {
		return err
	}
	if err := json.Unmarshal(reply.Body, result); err != nil {
		return engine.FinalFault("unreadable", fmt.Errorf("%s: the reply to %s %s cannot be read: %w", c.name, request.Method, request.Path, err))
	}
	return nil
}

// Send sends a request. One that is repeatable is tried again after a transient fault.
// Every error is an engine.Fault, and wraps a *StatusError if the system answered.
func (c *Client) Send(ctx context.Context, request Request) (reply Reply, err error) {
	attempts := 1
	if request.Repeatable || request.Method == http.MethodGet {
		attempts = tries
	}
	err = engine.Retry(ctx, attempts, nil, func() error {
		reply, err = c.sendAnywhere(ctx, request)
		return err
	})
	return reply, err
}

// sendAnywhere moves to the next address when one is down. That is safe for any request, since it was never sent.
func (c *Client) sendAnywhere(ctx context.Context, request Request) (Reply, error) {
	var down []error
	first := int(c.current.Load())
	for i := range c.bases {
		at := (first + i) % len(c.bases)
		reply, err := c.sendTo(ctx, c.bases[at], request)
		if dial, ok := errors.AsType[*net.OpError](err); !ok || dial.Op != "dial" {
			c.current.Store(int32(at))
			return reply, err
		}
		down = append(down, err)
	}
	return Reply{}, engine.TransientFault("unreachable", errors.Join(down...))
}

func (c *Client) sendTo(ctx context.Context, base string, request Request) (Reply, error) {
	prepared, err := request.build(ctx, base)
	if err != nil {
		return Reply{}, engine.PermanentFault("bad-request", err)
	}
	c.Prepare(prepared)
	response, err := c.http.Do(prepared)
	if err != nil {
		return Reply{}, c.unreachable(base, errors.Unwrap(err))
	}
	defer response.Body.Close()
	reply := Reply{Code: response.StatusCode, Header: response.Header}
	if reply.Body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, MaxReply)); errors.As(err, new(*http.MaxBytesError)) {
		return reply, engine.PermanentFault("unreadable", fmt.Errorf("%s: the reply to %s is larger than the limit of %d MiB", c.name, request.Path, MaxReply>>20))
	} else if err != nil {
		return reply, c.unreachable(base, err)
	}
	if reply.Code < http.StatusMultipleChoices {
		return reply, nil
	}
	said := strings.Join(strings.Fields(c.Redact(response.Status+" "+string(reply.Body))), " ")
	refusal := &StatusError{reply, fmt.Sprintf("%s answers %s %s with %.400s", c.name, request.Method, request.Path, said)}
	switch code := reply.Code; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		refusal.text += fmt.Sprintf("; check the login in [%s] credentials_file, and its privileges", c.name)
		return reply, engine.PermanentFault("login-refused", refusal)
	case code == http.StatusTooManyRequests || code > http.StatusNotImplemented:
		return reply, engine.TransientFault("unavailable", refusal)
	case code == http.StatusInternalServerError: // these systems use it for most refusals
		return reply, engine.FinalFault("refused", refusal)
	}
	return reply, engine.PermanentFault("refused", refusal)
}

func (c *Client) unreachable(base string, err error) error {
	if advice := certificateAdvice(c.name, err); advice != "" {
		return engine.PermanentFault("certificate", fmt.Errorf("%s at %s: %s", c.name, base, advice))
	}
	return engine.TransientFault("unreachable", fmt.Errorf("%s at %s does not answer: %w", c.name, base, err))
}

func (r Request) build(ctx context.Context, base string) (*http.Request, error) {
	address := base + r.Path
	if len(r.Query) > 0 {
		address += "?" + r.Query.Encode()
	}
	var body []byte
	var contentType string
	var err error
	if r.Form != nil {
		body, contentType = []byte(r.Form.Encode()), "application/x-www-form-urlencoded"
	} else if r.JSON != nil {
		contentType = "application/json"
		if body, err = json.Marshal(r.JSON); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, address, bytes.NewReader(body))
	if err == nil && contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	return request, err
}
