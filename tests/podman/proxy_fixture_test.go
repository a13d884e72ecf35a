package podman

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mothership/tests/harness"
)

// The clients live in a network namespace of their own. Each pair is the client's address and this machine's.
var (
	inside   = [2]string{"192.168.77.2", "192.168.77.1"}
	inside6  = [2]string{"fd77::2", "fd77::1"}
	outside  = [2]string{"203.0.113.2", "203.0.113.1"}
	outside6 = [2]string{"2001:db8::2", "2001:db8::1"}
)

var clientNamespace = sync.OnceValue(func() error {
	script := "ip netns add clients; ip link add to-clients type veth peer name eth0 netns clients\n"
	for _, pair := range [][2]string{inside, inside6, outside, outside6} {
		suffix := "/24"
		if strings.Contains(pair[0], ":") {
			suffix = "/64 nodad"
		}
		script += fmt.Sprintf("ip -n clients address add dev eth0 %s%s; ip address add dev to-clients %s%[2]s\n", pair[0], suffix, pair[1])
	}
	if out, err := exec.Command("sh", "-ec", script+"ip link set to-clients up; ip -n clients link set eth0 up").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

// dialFrom connects from the clients' namespace. The thread that enters it ends with its goroutine.
func dialFrom(ctx context.Context, pair [2]string, port string) (connection net.Conn, err error) {
	var done sync.WaitGroup
	done.Go(func() {
		runtime.LockOSThread()
		var namespace *os.File
		if namespace, err = os.Open("/run/netns/clients"); err != nil {
			return
		}
		defer namespace.Close()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(pair[0])}}
			connection, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(pair[1], port))
		}
	})
	done.Wait()
	return connection, err
}

// archiveOf is a root file system with some files of this machine, by their paths in it.
func archiveOf(t testing.TB, files map[string]string) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for name, source := range files {
		content, err := os.ReadFile(source)
		harness.Must(t, err)
		harness.Must(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, _ = writer.Write(content)
	}
	harness.Must(t, writer.Close())
	return archive.Bytes()
}

var proxyImages sync.Once

// A routed is a site with a real Caddy. Its container has one name on the whole Podman, so only one such site exists at a time.
type routed struct {
	*fixture
	trusted *x509.CertPool
}

func needsCaddy(t testing.TB) {
	needsReal(t)
	if _, err := exec.LookPath("caddy"); err != nil || os.Getenv("TEST_PODMAN_ROOTLESS") != "" {
		t.Skip("skipped: this needs caddy on PATH, and a Podman of root's")
	}
}

func newRouted(t testing.TB, settings string) *routed {
	r := &routed{fixture: newSerialFixture(t, "settle = '300ms'\n[proxy]\nimage = 'localhost/caddy:2'\n"+settings), trusted: x509.NewCertPool()}
	harness.Must(t, clientNamespace())
	proxyImages.Do(func() {
		caddy, _ := exec.LookPath("caddy")
		// conda-forge's build needs no library, but names a loader.
		loaders, _ := filepath.Glob("/lib*/ld-linux-*.so.?")
		content := map[string]string{"bin/caddy": caddy}
		for _, loader := range loaders {
			content[loader[1:]] = loader
		}
		r.importArchive("localhost/caddy:2", archiveOf(t, content), "ENV PATH=/bin")
		build := exec.Command("go", "build", "-o", r.Path("notebook"), "./tests/podman/testdata/notebook")
		build.Dir, build.Env = harness.Project(), append(build.Environ(), "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false -trimpath")
		if out := harness.Capture(t, build); out.Status != 0 {
			t.Fatal(out)
		}
		r.importArchive("localhost/notebook:1", archiveOf(t, map[string]string{"notebook": r.Path("notebook")}), `ENTRYPOINT ["/notebook"]`)
	})
	t.Cleanup(func() {
		if t.Failed() {
			log := r.Try("podman", "logs", "--tail", "15", "mothership-proxy")
			t.Log(log.Stderr)
		}
		r.Try("podman", "rm", "--force", "--time", "0", "mothership-proxy")
		r.Try("podman", "volume", "rm", "mothership-proxy-data")
	})
	return r
}

// notebook is the node of the test app.
func notebook(id, tag, spec string, dependsOn ...string) string {
	return app(id, fmt.Sprintf(`image: "localhost/notebook:1", health: {tcp: 8080}, env: {TAG: %s}, %s`, tag, spec), dependsOn...)
}

func (r *routed) says(status int, line string, parts ...string) {
	r.T.Helper()
	shopModule{&ledger{fixture: r.fixture}}.says(status, line, parts...)
}

// trustOwnCA does what the owner does with the printed root.
func (r *routed) trustOwnCA() {
	root := r.Run("mothership", "proxy", "root").Stdout
	r.Write("root.pem", root)
	if !r.trusted.AppendCertsFromPEM([]byte(root)) {
		r.T.Fatal(root)
	}
}

// client checks certificates, and follows no redirect.
func (r *routed) client(from [2]string) *http.Client {
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: r.trusted}, MaxIdleConnsPerHost: 64,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return dialFrom(ctx, from, port)
		},
	}
	r.T.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// ask returns "STATUS BODY", or the error. headers are pairs of a name and a value.
func ask(client *http.Client, method, url string, body io.Reader, headers ...string) string {
	request, _ := http.NewRequest(method, url, body)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	reply, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	if reply.StatusCode == http.StatusServiceUnavailable && reply.Header.Get("Retry-After") == "" {
		return "no Retry-After"
	}
	return strings.TrimSpace(fmt.Sprint(reply.StatusCode, " ", string(text)))
}

func (r *routed) gets(from [2]string, url, want string, headers ...string) {
	r.T.Helper()
	if got := ask(r.client(from), "GET", url, nil, headers...); !strings.HasPrefix(got, want) {
		r.T.Fatalf("%s from %s: %q, want %q", url, from[0], got, want)
	}
}

// A load is clients that each send one request after another.
type load struct {
	stop    context.CancelFunc
	clients sync.WaitGroup

	mu sync.Mutex
	// acknowledged has the bodies of the requests that got a 200.
	acknowledged, failures []string
	slowest                time.Duration
}

func startLoad(client *http.Client, method, url string, clients int, pause time.Duration) *load {
	ctx, stop := context.WithCancel(context.Background())
	l := &load{stop: stop}
	for c := range clients {
		l.clients.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				l.send(client, method, url, fmt.Sprintf("row-%d-%d", c, n))
				time.Sleep(pause)
			}
		})
	}
	return l
}

func (l *load) send(client *http.Client, method, url, row string) {
	var body io.Reader
	if method == "POST" {
		body = strings.NewReader(row)
	}
	started := time.Now()
	answer := ask(client, method, url, body)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.slowest = max(l.slowest, time.Since(started))
	if strings.HasPrefix(answer, "200") {
		l.acknowledged = append(l.acknowledged, row)
	} else if !strings.HasPrefix(answer, "503") || time.Since(started) < 30*time.Second {
		l.failures = append(l.failures, answer)
	}
}

func (l *load) end() *load {
	l.stop()
	l.clients.Wait()
	return l
}

// startPebble runs an ACME server that really validates, and to which every name is this machine.
func (r *routed) startPebble() {
	if _, err := exec.LookPath("pebble"); err != nil {
		r.T.Skip("skipped: this needs pebble on PATH")
	}
	r.Write("pebble.json", `{"pebble": {"listenAddress": "127.0.0.1:14000", "managementListenAddress": "127.0.0.1:15000",
		"certificate": "acme.pem", "privateKey": "acme.key", "httpPort": 80, "tlsPort": 443}}`)
	r.Start("pebble-challtestsrv", "-dns01", "127.0.0.1:8053", "-management", "127.0.0.1:8055",
		"-http01", "", "-https01", "", "-tlsalpn01", "", "-defaultIPv6", "")
	r.Start("env", "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "pebble", "-config", "pebble.json", "-dnsserver", "127.0.0.1:8053")
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	harness.Eventually(r.T, "Pebble answers", func() bool {
		return r.trusted.AppendCertsFromPEM([]byte(strings.TrimPrefix(ask(client, "GET", "https://127.0.0.1:15000/roots/0", nil), "200 ")))
	})
}

// useACME names Pebble in the settings, with the certificate of Go's test servers.
func (r *routed) useACME() {
	server := httptest.NewTLSServer(nil)
	server.Close()
	r.writePair("acme", server.TLS.Certificates[0])
	r.editFile("mothership.toml", `\[proxy\]`, fmt.Sprintf("[proxy]\nacme_url = 'https://127.0.0.1:14000/dir'\nca_file = %q", r.Path("acme.pem")))
}

func (r *routed) writePair(name string, pair tls.Certificate) {
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	harness.Must(r.T, err)
	r.Write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	r.Write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}
