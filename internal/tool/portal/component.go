// Package portal is addon-portal, the web service. It can change the addon registry, and nothing else.
package portal

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"mothership/internal/addon/manifest"
	"mothership/internal/cli"
	"mothership/internal/site/local"
	"mothership/internal/tool/portal/api"
	"mothership/internal/tool/portal/auth"
	"mothership/internal/tool/portal/live"
	"mothership/internal/tool/portal/proxy"
	"mothership/internal/tool/portal/web"
)

// Component declares addon-portal.
func Component() cli.Component {
	return cli.Component{
		Name: "addon-portal", Summary: "Show the site's addons, workloads and updates in a browser",
		Commands: []*cli.Command{{
			Name: "serve", Summary: "Serve the portal", Example: "addon-portal serve",
			Run: func(ctx context.Context, call *cli.Call) error { return serve(ctx, call.Env) },
		}},
		Checks: []cli.Check{{Name: "its settings are complete", Run: func(_ context.Context, env local.Env) error { return env.Settings.Portal.Check() }}},
	}
}

func serve(ctx context.Context, env local.Env) error {
	settings := env.Settings.Portal
	if err := settings.Check(); err != nil {
		return err
	}
	guard, err := auth.New(env)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("%w; set portal.listen in the settings", err)
	}
	debug.SetGCPercent(300) // the heap is a few megabytes, so by default the proxy would collect a hundred times a second
	server := &http.Server{Handler: handler(env, guard), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	// Streams never end by themselves, and every write is atomic, so there is nothing to wait for.
	context.AfterFunc(ctx, func() { _ = server.Close() })
	env.Log.Infof("serving %s; 'mothership portal' prints a link that signs in", settings.Origin())
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // there may be no systemd to tell
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func handler(env local.Env, guard *auth.Guard) http.Handler {
	source := live.New(env)
	routes := http.NewServeMux()
	guard.Route(routes)
	api.Route(routes, env, source, guard)
	web.Route(routes)
	own, apps := http.NewCrossOriginProtection().Handler(routes), proxy.New(source, guard, env.Settings.Portal.Origin())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutPrefix(r.URL.Path, manifest.ProxyPrefix); ok && strings.Contains(rest, "/") {
			apps.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		own.ServeHTTP(w, r)
	})
}
