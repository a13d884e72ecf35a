// Package proxy carries requests to the workloads of apps, with the caller's bearer for addons and no authority of its own.
//
// What an addon answers is served on the portal's origin, and is not trusted: see confine.
package proxy

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/manifest"
	"mothership/internal/addon/wire"
	"mothership/internal/component/observe"
	"mothership/internal/tool/portal/auth"
	"mothership/internal/tool/portal/live"
)

// timeout bounds a request, unless it asks for an event stream.
const timeout = time.Minute

type proxy struct {
	source    *live.Source
	guard     *auth.Guard
	origin    string
	transport http.RoundTripper
	buffers   buffers
}

// New serves the paths below manifest.ProxyPrefix, for the portal at origin.
func New(source *live.Source, guard *auth.Guard, origin string) http.Handler {
	return &proxy{source: source, guard: guard, origin: origin, transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext, DisableCompression: true,
		MaxIdleConns: 256, MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 64 << 10,
	}}
}

// A call is one request on its way to an app.
type call struct {
	// prefix is the app's path in the portal, and path what follows it, without dot segments.
	prefix, path string
	public       bool
	at           observe.Address
	endpoint     string
	host         string
	// bearer goes to the app in place of the caller's credential.
	bearer string
}

func newCall(r *http.Request) (key string, c call) {
	key, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, manifest.ProxyPrefix), "/")
	c = call{prefix: manifest.ProxyPrefix + key, path: resolveDots(rest), host: r.Host}
	// A path that a server behind could read as another one is never public, and neither is anything but a read.
	c.public = (c.path == "/embed" || strings.HasPrefix(c.path, "/embed/") || strings.HasPrefix(c.path, "/.well-known/")) &&
		!strings.ContainsAny(c.path, `\%;`) && (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.Header.Get("Upgrade") == ""
	return key, c
}

// resolveDots makes a path absolute and plain, and keeps a slash at its end.
func resolveDots(text string) string {
	clean := path.Clean("/" + text)
	if strings.HasSuffix(text, "/") && clean != "/" {
		return clean + "/"
	}
	return clean
}

func fail(w http.ResponseWriter, status int, err error) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Access-Control-Allow-Origin", "null")
	wire.Write(w, status, map[string]string{"error": err.Error()})
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
		preflight(w, r)
		return
	}
	key, c := newCall(r)
	if !c.public {
		user, err := p.guard.Identify(r)
		if err == nil {
			c.bearer, err = p.guard.ForAddons(r, user)
		}
		if err != nil {
			fail(w, int(addon.CauseOf(err)), err)
			return
		}
		if wantsStream(r) || r.Header.Get("Upgrade") != "" {
			var stop func()
			r, stop = p.guard.WhileSignedIn(r, user)
			defer stop()
		}
	}
	p.forward(w, r, key, c)
}

func wantsStream(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request, key string, c call) {
	state, err := p.source.State()
	if err != nil {
		fail(w, http.StatusInternalServerError, err)
		return
	}
	var known bool
	if c.at, known = state.Proxied[key]; !known {
		fail(w, http.StatusNotFound, fmt.Errorf("there is no enabled app %q", key))
		return
	}
	if c.endpoint, err = p.source.View(live.Interval).Resolve(c.at); err != nil {
		fail(w, http.StatusBadGateway, err)
		return
	}
	if !wantsStream(r) {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		r = r.WithContext(ctx)
	}
	(&httputil.ReverseProxy{
		Transport: p.transport, BufferPool: &p.buffers, ErrorLog: quiet, ModifyResponse: c.confine,
		Rewrite: func(request *httputil.ProxyRequest) { c.rewrite(request, p.origin) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			fail(w, http.StatusBadGateway, fmt.Errorf("app %q: %w", key, err))
		},
	}).ServeHTTP(w, r)
}

// quiet drops the report of a stream that its reader has left.
var quiet = log.New(io.Discard, "", 0)

func (c call) rewrite(r *httputil.ProxyRequest, origin string) {
	base, _ := url.PathUnescape(c.at.Path)
	// RawPath keeps an escaped slash within a segment. It is ignored unless it spells Path.
	r.Out.URL = &url.URL{
		Scheme: "http", Host: c.endpoint, RawQuery: r.In.URL.RawQuery,
		Path: base + c.path, RawPath: c.at.Path + strings.TrimPrefix(r.In.URL.RawPath, c.prefix),
	}
	r.Out.Host = c.at.Authority()
	r.SetXForwarded()
	if origin == "https://"+c.host {
		r.Out.Header.Set("X-Forwarded-Proto", "https")
	}
	r.Out.Header.Set("X-Forwarded-Prefix", c.prefix)
	// A cookie of this host belongs to another service on it, or to a sign-in in front of the portal.
	r.Out.Header.Del("Cookie")
	r.Out.Header.Del("Authorization")
	if !c.public {
		r.Out.Header.Set("Authorization", "Bearer "+c.bearer)
	}
}

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 32<<10)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }
