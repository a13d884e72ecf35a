package kubernetes

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	reference "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"mothership/tests/harness"
)

// registryHost is where the nodes and Podman pull from.
var registryHost = os.Getenv("CLUSTER_HOST") + ":5000"

var serveRegistry = sync.OnceValue(func() error {
	listener, err := net.Listen("tcp", registryHost)
	if err == nil {
		go func() { _ = http.Serve(listener, registry.New(registry.Logger(log.New(io.Discard, "", 0)))) }()
	}
	return err
})

// layer holds programs, with links to busybox. It is not compressed, which spares an emulated node some time.
func layer(t testing.TB, programs map[string][]byte, links ...string) v1.Layer {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	harness.Must(t, archive.WriteHeader(&tar.Header{Name: "bin/", Typeflag: tar.TypeDir, Mode: 0o755}))
	for name, program := range programs {
		harness.Must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(program))}))
		_, err := archive.Write(program)
		harness.Must(t, err)
	}
	for _, name := range links {
		harness.Must(t, archive.WriteHeader(&tar.Header{Name: "bin/" + name, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
	}
	harness.Must(t, archive.Close())
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	made, err := tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.NoCompression))
	harness.Must(t, err)
	return made
}

func program(t testing.TB, name string) []byte {
	path, err := exec.LookPath(name)
	harness.Must(t, err)
	content, err := os.ReadFile(path)
	harness.Must(t, err)
	return content
}

// push publishes an image of busybox and one more program, and returns its whole name.
func push(t testing.TB, name, path string, content []byte, volumes ...string) string {
	harness.Must(t, serveRegistry())
	tools := strings.Fields("sh cat chmod chown echo httpd ln mkdir mv rm sleep stat sync tar test wc")
	const loader = "/lib64/ld-linux-x86-64.so.2" // conda-forge's restic needs no library, but asks for this
	base := layer(t, map[string][]byte{"bin/busybox": program(t, "busybox"), loader: program(t, loader)}, tools...)
	image, err := mutate.AppendLayers(empty.Image, base, layer(t, map[string][]byte{path: content}))
	harness.Must(t, err)
	config, err := image.ConfigFile()
	harness.Must(t, err)
	config.OS, config.Architecture, config.Config = "linux", "amd64", v1.Config{Env: []string{"PATH=/bin"}, Cmd: []string{path}}
	config.Config.Volumes = map[string]struct{}{}
	for _, at := range volumes {
		config.Config.Volumes[at] = struct{}{}
	}
	image, err = mutate.ConfigFile(image, config)
	harness.Must(t, err)
	tag, err := reference.NewTag(registryHost+"/"+name, reference.Insecure)
	harness.Must(t, err)
	harness.Must(t, remote.Write(tag, image))
	return registryHost + "/" + name
}
