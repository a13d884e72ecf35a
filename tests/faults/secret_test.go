package faults

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/cgi" //nolint:gosec // the server is git's own, on loopback
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"mothership/tests/harness"
)

// The marker is the password of a repository and of the mail server, the webhook's token, and a part of the notices' URLs.
func TestASecretAppearsNowhere(t *testing.T) {
	t.Parallel()
	marker := fmt.Sprint("hush", os.Getpid(), "hush")
	look := func(where, text string) {
		if at := strings.Index(text, marker); at >= 0 {
			t.Errorf("the secret is in %s: %s", where, text[max(0, at-200):at+len(marker)])
		}
	}
	git, err := exec.LookPath("git")
	harness.Must(t, err)
	var status, notices atomic.Int64
	var s *harness.Site
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Whoever calls is in the middle of using the secret.
		processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range processes {
			line, _ := os.ReadFile(path)
			look("the process list", string(line))
		}
		if strings.HasPrefix(r.URL.Path, "/hook") {
			body, _ := io.ReadAll(r.Body)
			look("a notice", string(body))
			notices.Add(1)
		}
		switch _, password, _ := r.BasicAuth(); {
		case status.Load() != 0:
			http.Error(w, "no", int(status.Load()))
		case strings.HasPrefix(r.URL.Path, "/hook"):
		case password != marker:
			http.Error(w, "who?", http.StatusUnauthorized)
		default:
			(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + s.Dir, "GIT_HTTP_EXPORT_ALL=1"}}).ServeHTTP(w, r)
		}
	}))
	defer web.Close()
	here := web.Listener.Addr().String()
	s = harness.NewSite(t, fmt.Sprintf("[notify]\nwebhook = 'http://%s/hook/%s'\nheartbeat = 'http://%[1]s/hook/%[2]s'\nwebhook_token_file = 'secret'\n"+
		"smtp = 'smtp://site@%[3]s'\nsmtp_password_file = 'secret'", here, marker, hangsUp(t)))
	web.Start()
	s.Write("secret", marker)
	upstream(s, "db", "shop")
	s.Write("upstream/db/update.sh", "#!/bin/sh\nenv\n")
	s.Publish("upstream")
	follow := func(address string) {
		s.Write("config/site.json", strings.Replace(harness.SiteJSON, "[]", fmt.Sprintf(`[{"name": "modules", "branch": "main", "url": %q}]`, address), 1))
	}
	tryAll := func() {
		for _, command := range []string{
			"site-manager update --dry-run", "site-manager update", "site-manager update --json", "site-manager show", "site-manager show --json",
			"site-manager validate", "site-manager repository list", "site-manager repository list --json", "site-manager repository modify modules",
			"update-tappaas notify --test", "update-tappaas history --json", "tappaas-cicd doctor", "tappaas-cicd status",
		} {
			words := strings.Fields(command)
			look(command, s.Try(words[0], words[1:]...).String())
		}
	}
	follow("http://site:" + marker + "@" + here + "/upstream")
	s.Run("update-tappaas", "run")
	tryAll()
	status.Store(http.StatusBadRequest)
	tryAll()
	follow("http://site:" + marker + "/%@" + here + "/upstream") // pasted in unescaped
	tryAll()
	if notices.Load() == 0 {
		t.Error("no notice was sent")
	}
	harness.Must(t, filepath.WalkDir(s.Path("config"), func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); entry.Name() != "site.json" {
			look(path, string(content))
		}
		return err
	}))
}

// hangsUp is the address of a server that closes every connection at once.
func hangsUp(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = connection.Close()
		}
	}()
	return listener.Addr().String()
}
