package podman

import (
	"io"
	"log"
	"net"
	"net/http"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"mothership/tests/harness"
)

func TestPullsUseTheNamedLoginFile(t *testing.T) {
	needsReal(t)
	f := newFixture(t, "")
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	listener, err := net.Listen("tcp", "127.0.0.1:5001")
	harness.Must(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "owner" || password != "hush" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	f.cli("push", "-q", "--creds", "owner:hush", f.own("localhost/@:1"), "127.0.0.1:5001/shop:1")

	// As in a unit, Podman's default file cannot be read.
	f.Write("runtime/containers/auth.json/unreadable", "")
	f.Env = append(f.Env, "XDG_RUNTIME_DIR="+f.Path("runtime"))
	logins := f.Path("home/.config/containers/auth.json")
	f.topology(app("web", `image: "127.0.0.1:5001/shop:1"`))
	f.manager(1, "apply t.yaml", "podman login --authfile "+logins)
	f.cli("login", "--authfile", logins, "-u", "owner", "-p", "hush", "127.0.0.1:5001")
	f.apply()
	f.awaitRunning("web")
}
