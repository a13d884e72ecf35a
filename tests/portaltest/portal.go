// Package portaltest runs the portal for a test: the real binary, a browser, and stand-ins for the watcher and for addons.
package portaltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// A Portal is a running addon-portal.
type Portal struct {
	*harness.Site
	URL, Token string
	Process    *exec.Cmd
}

// FreeAddress is a port on loopback that nothing listens on. The host is this process's own, so no other test takes the port.
func FreeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", ownHost()+":0")
	harness.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// Serve starts the portal of a site, with further lines in its [portal] table.
func Serve(s *harness.Site, settings string) *Portal {
	return ServeBy(s, settings, "addon-portal", "serve")
}

// ServeBy is Serve with a command line of the test's own.
func ServeBy(s *harness.Site, settings, program string, args ...string) *Portal {
	address := FreeAddress(s.T)
	s.Write("mothership.toml", fmt.Sprintf("%s\n[portal]\nlisten = %q\n%s\n", s.Read("mothership.toml"), address, settings))
	p := &Portal{Site: s, URL: "http://" + address, Token: strings.TrimSpace(s.Run("addon-manager", "token").Stdout)}
	p.Process = s.Start(program, args...)
	harness.Eventually(s.T, "the portal serves", func() bool { return strings.Contains(s.Read(program+".log"), "serving") })
	return p
}

// Restart kills the portal, and starts it again.
func (p *Portal) Restart() {
	harness.Must(p.T, p.Process.Process.Kill())
	_, _ = p.Process.Process.Wait()
	transport.CloseIdleConnections()
	p.Process = p.Start("addon-portal", "serve")
	harness.Eventually(p.T, "the portal serves again", func() bool {
		connection, err := net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
		return err == nil && connection.Close() == nil
	})
}

// StartExecutor starts portal-executor.
func (p *Portal) StartExecutor() *exec.Cmd {
	executor := p.Start("portal-executor", "serve")
	harness.Eventually(p.T, "the executor serves", func() bool { return p.Send("GET /actions").Status == http.StatusOK })
	return executor
}

// A Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

var transport = &http.Transport{MaxIdleConnsPerHost: 16}

// Open sends a request, written as "POST /addons BODY" with a path below /api/portal. It has the admin's bearer,
// unless headers, which are names and values in turn, say otherwise.
func (p *Portal) Open(line string, headers ...string) *http.Response {
	p.T.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	request, err := http.NewRequestWithContext(p.T.Context(), parts[0], p.URL+"/api/portal"+parts[1], strings.NewReader(parts[2]))
	harness.Must(p.T, err)
	request.Header.Set("Authorization", "Bearer "+p.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := transport.RoundTrip(request)
	harness.Must(p.T, err)
	return reply
}

// Send is Open, with the answer read.
func (p *Portal) Send(line string, headers ...string) Reply {
	p.T.Helper()
	reply := p.Open(line, headers...)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	harness.Must(p.T, err)
	return Reply{reply.StatusCode, reply.Header, string(body)}
}

// Want is Send for a request that must get the status, and an answer that holds the parts.
func (p *Portal) Want(status int, line string, parts ...string) string {
	p.T.Helper()
	reply := p.Send(line)
	if reply.Status != status {
		p.T.Fatalf("%.200s: want %d, got %d %s", line, status, reply.Status, reply.Body)
	}
	harness.Contains(p.T, reply.Body, parts...)
	return reply.Body
}

// Get decodes the answer to a GET.
func (p *Portal) Get(path string, value any) {
	p.T.Helper()
	harness.Must(p.T, json.Unmarshal([]byte(p.Want(http.StatusOK, "GET "+path)), value))
}

// Install is the request that installs the addon of a workload, with further members of its JSON.
func Install(workload string, members ...string) string {
	return fmt.Sprintf(`POST /addons {%s}`, strings.Join(append(members, fmt.Sprintf(`"proxyUrl": "http://%s:8080"`, workload)), ", "))
}
