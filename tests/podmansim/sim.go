// Package podmansim is a Podman that keeps its state in memory, its volumes in folders, and speaks the libpod API, in Podman's own types.
// tests/podman runs one suite against it and the real one, which is what keeps it honest.
//
// Only the copier and the command of an exec are real programs. Other containers act as the suite's image does: after $READY_AFTER seconds they serve HTTP on
// port 8080 and pass any health command but `false`, and after $DIE_AFTER seconds they exit with $EXIT_STATUS, or 1.
// With $EXIT_FILE, a path in a mount, they wait until that file holds a status, and exit with that.
package podmansim

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/containers/podman/v5/pkg/domain/entities/types"
	"github.com/containers/podman/v5/pkg/errorhandling"
	"github.com/docker/docker/api/types/events"
	networks "go.podman.io/common/libnetwork/types"
)

type podman struct {
	version    atomic.Pointer[string]
	mu         sync.Mutex
	containers map[string]*container // by id
	images     []*image
	networks   map[string]networks.Network
	volumes    map[string]*types.VolumeConfigResponse
	secrets    map[string]secret
	execs      map[string]*execSession // by id
	listeners  map[chan types.Event]bool
	// reserved holds the subnets of its networks, and lastAddress is the one that it has last handed out in each.
	reserved    []net.Listener
	lastAddress map[netip.Prefix]netip.Addr
	// storage is the folder of the volumes. fileLimit is the largest file that a copier can write, or 0.
	storage   string
	fileLimit uint64
	// requests counts all, and changes those that may have changed something.
	requests, changes int
}

// A handler returns a status and a body, which is an error for a refusal. It runs under the mutex.
type handler func(r *http.Request) (int, any)

var versioned = regexp.MustCompile(`^/v[0-9.]+/libpod`)

// Start serves a Podman on a socket until the test ends. Its volumes lie beside the socket.
func Start(t testing.TB, socket string) Sim {
	p := &podman{
		containers: map[string]*container{}, networks: map[string]networks.Network{}, volumes: map[string]*types.VolumeConfigResponse{},
		storage: filepath.Join(filepath.Dir(socket), "podman-volumes"), secrets: map[string]secret{}, listeners: map[chan types.Event]bool{},
		execs: map[string]*execSession{}, lastAddress: map[netip.Prefix]netip.Addr{},
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /_ping", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Libpod-API-Version", *cmp.Or(p.version.Load(), new("5.8.2")))
	})
	routes.HandleFunc("GET /events", p.stream)
	routes.HandleFunc("POST /containers/{name}/attach", p.attach)
	routes.HandleFunc("GET /containers/{name}/logs", p.logs)
	routes.HandleFunc("POST /exec/{id}/start", p.startExec)
	for _, group := range []map[string]handler{p.containerRoutes(), p.imageRoutes(), p.resourceRoutes(), p.networkRoutes()} {
		for pattern, handle := range group {
			routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.endOverdue()
				if p.requests++; r.Method != http.MethodGet {
					p.changes++
				}
				status, body := handle(r)
				reply(w, status, body)
			})
		}
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path, r.URL.RawPath = versioned.ReplaceAllString(r.URL.Path, ""), versioned.ReplaceAllString(r.URL.RawPath, "")
		if _, pattern := routes.Handler(r); pattern == "" {
			t.Errorf("the simulated Podman has no %s %s", r.Method, r.URL.Path)
		}
		routes.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, c := range p.containers {
			p.remove(c)
		}
		for _, listener := range p.reserved {
			_ = listener.Close()
		}
	})
	return Sim{p}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.WriteHeader(status)
	switch value := body.(type) {
	case nil:
	case []byte:
		_, _ = w.Write(value)
	case error:
		_ = json.NewEncoder(w).Encode(errorhandling.ErrorModel{Because: value.Error(), Message: value.Error(), ResponseCode: status})
	default:
		_ = json.NewEncoder(w).Encode(value)
	}
}

func missing(kind, name string) (int, any) {
	return http.StatusNotFound, fmt.Errorf("no such %s: %s", kind, name)
}

func refuse(format string, args ...any) (int, any) {
	return http.StatusInternalServerError, fmt.Errorf(format, args...)
}

func newID() string {
	id := make([]byte, 32)
	rand.Read(id)
	return hex.EncodeToString(id)
}

func (p *podman) emit(kind, action, id string, attributes map[string]string) {
	event := types.Event{Message: events.Message{
		Type: events.Type(kind), Action: events.Action(action), Actor: events.Actor{ID: id, Attributes: attributes}, TimeNano: time.Now().UnixNano(),
	}}
	for listener := range p.listeners {
		select {
		case listener <- event:
		default:
		}
	}
}

func (p *podman) stream(w http.ResponseWriter, r *http.Request) {
	listener := make(chan types.Event, 1000)
	p.mu.Lock()
	p.listeners[listener] = true
	p.mu.Unlock()
	for {
		_ = http.NewResponseController(w).Flush()
		select {
		case event := <-listener:
			_ = json.NewEncoder(w).Encode(event)
		case <-r.Context().Done():
			p.mu.Lock()
			delete(p.listeners, listener)
			p.mu.Unlock()
			return
		}
	}
}
