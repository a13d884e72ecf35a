package deep

import (
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"mothership/internal/component"
	"mothership/tests/harness"
)

const registryAddress = "127.0.0.1:5001"

// serveRegistry runs a registry that needs a login, until the test ends.
func (m machine) serveRegistry() {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	listener, err := net.Listen("tcp", registryAddress)
	harness.Must(m, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "owner" || password != "hush" {
			w.Header().Set("WWW-Authenticate", `Basic realm="deep"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }()
	m.Cleanup(func() { _ = server.Close() })
	m.write("/etc/containers/registries.conf.d/deep.conf", "[[registry]]\nlocation = '"+registryAddress+"'\ninsecure = true\n")
	m.sh("systemctl stop podman.service") // it reads that file when it starts
}

// pushImage puts a new image in the registry, and leaves none on the host.
func (m machine) pushImage(tag string) {
	m.Helper()
	m.sh(`image=` + registryAddress + `/private:` + tag + `; dir=$(mktemp -d)
		cp -L ${BUSYBOX:-/usr/bin/busybox} $dir/busybox; echo $image >$dir/name
		tar -C $dir -c . | podman import - $image; podman push --quiet --creds owner:hush $image; podman rmi $image`)
}

func TestRegistry(t *testing.T) {
	m := boot(t)
	m.serveRegistry()
	m.pushImage("1")
	refused := m.try("module-manager add private", asUser...).String()
	login := "podman login --authfile " + home + "/.config/containers/auth.json"
	harness.Contains(t, refused, login)
	const credentials = " --username owner --password hush " + registryAddress
	m.user("podman login" + credentials)
	harness.Contains(t, m.diagnose("registries", component.Failed), login)
	m.user(login + credentials + "; module-manager add private")
	defer m.user("module-manager delete private --remove --yes")

	// The update's unit pulls the next release.
	m.pushImage("2")
	m.sh("sed -i s/private:1/private:2/ modules/private/topology.yaml")
	m.publish("modules")
	m.update(0)
	m.sh(inspect("private-app", ".State.Running"))
	image := m.sh(inspect("private-app", ".Image"))
	m.equal("the image", strings.TrimPrefix(m.sh("podman image inspect --format '{{.Id}}' "+registryAddress+"/private:2"), "sha256:"), image)

	// An image that only we pulled goes with its last generation.
	m.sh("podman image exists " + registryAddress + "/private:1")
	m.user("site-manager modify --snapshotRetention 2; module-manager modify private --set description=changed")
	m.sh("! podman image exists " + registryAddress + "/private:1")

	// The watcher's unit pulls an image that was removed.
	m.sh("systemctl stop podman-controller-watch; podman rmi --force " + image + "; systemctl start podman-controller-watch")
	m.await(inspect("private-app", ".State.Running"))
}
