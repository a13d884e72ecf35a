package watch

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"mothership/internal/addon/wire"
	"mothership/internal/component/observe"
	"mothership/internal/controller/podman/api"
	"mothership/internal/controller/podman/view"
	"mothership/internal/site/outbox"
)

// serve opens the read-only socket. It answers GET alone, and no request reaches Podman but to list and inspect.
func (w *watcher) serve() (stop func(), err error) {
	listener, err := observe.ListenOnSocket(context.Background(), observe.WatcherSocket(w.env.Settings.RunDir))
	if err != nil {
		return nil, err
	}
	s := &server{watcher: w}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /workloads", s.serveWorkloads)
	routes.HandleFunc("GET /status", s.serveStatus)
	routes.HandleFunc("GET /overview", s.serveOverview)
	routes.Handle("GET /modules/{name}/generations", wire.Func(s.generations))
	routes.Handle("GET /metrics", s.metrics())
	httpServer := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() { _ = httpServer.Serve(listener) }()
	return func() { _ = httpServer.Close() }, nil
}

type server struct {
	*watcher
	// reading lets one request at a time ask Podman, and guards addresses.
	reading   sync.Mutex
	addresses view.Addresses
}

// view connects anew while Podman has never answered, so that the error says why.
func (w *watcher) view(ctx context.Context) (v view.View, client *api.Client, err error) {
	if client = w.client.Load(); client == nil {
		if client, err = api.Connect(ctx, w.env.Settings.Podman); err != nil {
			return v, nil, err
		}
	}
	v, err = view.Read(ctx, w.env.Config, client.Apart())
	return v, client, err
}

func (s *server) serveStatus(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.status(r.Context(), outbox.Read(s.env.Config)))
}

func (s *server) serveWorkloads(w http.ResponseWriter, r *http.Request) {
	list, err := observe.Beside(s.env, func() (observe.WorkloadList, error) { return s.everything(r.Context()) }, s.clusterWorkloads)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(list)
}

// everything lists Podman's containers, with the foreign ones and the addresses.
func (s *server) everything(ctx context.Context) (observe.WorkloadList, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	v, client, err := s.view(ctx)
	if err == nil {
		s.addresses = v.Complete(ctx, client, s.addresses, &s.exits)
	}
	return v.Workloads.AtHome(s.env.Config), err
}
