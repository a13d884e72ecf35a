package update

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// serveGit serves the site's folder with git's own backend, to the requests that allow gives the status 200.
func serveGit(s *harness.Site, allow func(*http.Request) int) *httptest.Server {
	git, err := exec.LookPath("git")
	harness.Must(s.T, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + s.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := allow(r); status != http.StatusOK {
			w.WriteHeader(status)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	s.T.Cleanup(server.Close)
	return server
}

func trust(s *harness.Site, server *httptest.Server) {
	s.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.Env = append(s.Env, "SSL_CERT_FILE="+s.Path("ca.pem"))
}

func needToken(r *http.Request) int {
	if _, password, _ := r.BasicAuth(); password != "hush-token" {
		return http.StatusUnauthorized
	}
	return http.StatusOK
}

func TestPullOverHTTPS(t *testing.T) {
	s := upstream(t)
	server := serveGit(s, needToken)
	add := []string{"repository", "add", strings.Replace(server.URL, "://", "://me:hush-token@", 1) + "/up", "--name", "r"}
	harness.Contains(t, s.Expect(1, "site-manager", add...).Stderr, "certificate")
	trust(s, server)
	s.Run("site-manager", add...)
	expectPull(s)

	server.Close()
	said := s.Expect(1, "update-tappaas", "run").String() + s.Run("site-manager", "repository", "list", "--json").String()
	if said += s.Read("mail") + s.Read("config/last-update-result.json"); strings.Contains(said, "hush-token") {
		t.Errorf("the token is shown:\n%s", said)
	}
}

func TestAnEditDuringTheFetchIsKept(t *testing.T) {
	s := upstream(t)
	server := serveGit(s, func(*http.Request) int {
		if s.Read("r/file") != "" {
			s.Write("r/file", "my edit")
		}
		return http.StatusOK
	})
	trust(s, server)
	s.Run("site-manager", "repository", "add", server.URL+"/up", "--name", "r")
	s.Write("up/file", "two")
	s.Publish("up")
	harness.Contains(t, s.Expect(1, "update-tappaas", "refresh").Stderr, "edited files: file")
	harness.Contains(t, s.Read("r/file"), "my edit")
}

func TestATokenFromAFileGoesOnlyToItsServer(t *testing.T) {
	s := upstream(t)
	server := serveGit(s, needToken)
	other := serveGit(s, func(r *http.Request) int {
		if r.Header.Get("Authorization") != "" {
			t.Error("another server got the token")
		}
		return http.StatusOK
	})
	trust(s, server)
	s.Write("lib/file", "lib")
	s.Publish("lib")
	s.Run("git", "clone", "-q", "lib", "up/private")
	s.Run("git", "clone", "-q", "lib", "up/public")
	modules := "[submodule \"a\"]\npath = private\nurl = ../lib\n[submodule \"b\"]\npath = public\nurl = %s\n"
	s.Write("up/.gitmodules", fmt.Sprintf(modules, other.URL+"/lib"))
	s.Publish("up")

	add := []string{"repository", "add", server.URL + "/up", "--name", "r"}
	host := strings.TrimPrefix(server.URL, "https://")
	harness.Contains(t, s.Expect(1, "site-manager", add...).Stderr, fmt.Sprintf("for %q under git.token_files", host))
	// The second key is the start of the repository's name, and no part of its path.
	s.Write("mothership.toml", s.Read("mothership.toml")+fmt.Sprintf("[git.token_files]\n%q = %q\n%q = '/none'\n", host, s.Path("token"), host+"/u"))
	harness.Contains(t, s.Expect(1, "site-manager", add...).Stderr, "git.token_files", s.Path("token"))
	s.Write("token", "expired\n")
	harness.Contains(t, s.Expect(1, "site-manager", add...).Stderr, "refuses the token in "+s.Path("token"))
	s.Write("token", "\uFEFFhush-token \r\n")
	s.Run("site-manager", add...)
	harness.Contains(t, s.Read("r/private/file")+s.Read("r/public/file"), "liblib")
	s.Write("token", "me:hush-token")
	expectPull(s)
	s.Expect(1, "grep", "-r", "hush-token", "r", "config")
	harness.Contains(t, s.Try("tappaas-cicd", "doctor").Stdout, "chmod 600 "+s.Path("token"))

	// A remote's submodule must not copy a repository of this host into a module.
	s.Write("up/.gitmodules", fmt.Sprintf(modules, s.Path("lib")))
	s.Publish("up")
	harness.Contains(t, s.Expect(1, "update-tappaas", "refresh").Stderr, "may not name a folder of this host")
}

func TestACredentialHelperGivesTheLogin(t *testing.T) {
	s := upstream(t)
	server := serveGit(s, needToken)
	trust(s, server)
	s.Run("git", "config", "--global", "credential.helper", "store")
	s.Write("home/.git-credentials", strings.Replace(server.URL, "://", "://me:hush-token@", 1)+"\n")
	s.Run("site-manager", "repository", "add", server.URL+"/up", "--name", "r")
	expectPull(s)
}

// Azure DevOps has /_git/ in its addresses, and refuses a client that does not ask for multi_ack.
func TestPullFromAServerThatDemandsMultiAck(t *testing.T) {
	s := upstream(t)
	harness.Must(t, os.Symlink(".", s.Path("_git")))
	server := serveGit(s, func(r *http.Request) int {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	trust(s, server)
	s.Run("site-manager", "repository", "add", server.URL+"/_git/up", "--name", "r")
	expectPull(s)
}
