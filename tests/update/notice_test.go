package update

import (
	"fmt"
	"io"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"mothership/tests/harness"
)

// mailbox is one SMTP session, which takes mail only after a login.
type mailbox struct {
	received chan<- string
	signedIn bool
}

func (m *mailbox) AuthMechanisms() []string { return []string{sasl.Plain} }
func (m *mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		m.signedIn = user == "site" && password == "hush"
		return m.Mail("", nil)
	}), nil
}

func (m *mailbox) Mail(string, *smtp.MailOptions) error {
	if !m.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}
func (m *mailbox) Rcpt(string, *smtp.RcptOptions) error { return nil }
func (m *mailbox) Reset()                               {}
func (m *mailbox) Logout() error                        { return nil }
func (m *mailbox) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err == nil {
		body, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
		m.received <- fmt.Sprint(message.Header, string(body))
	}
	return err
}

func drain(c chan string) (all []string) {
	for len(c) > 0 {
		all = append(all, <-c)
	}
	return all
}

func TestNoticeBySMTPAndWebhookWithHeartbeat(t *testing.T) {
	t.Parallel()
	mails, calls := make(chan string, 9), make(chan string, 9)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		if !strings.Contains(c.Hostname(), ".") { // as Postfix's reject_non_fqdn_helo_hostname
			return nil, &smtp.SMTPError{Code: 504, Message: "Helo command rejected: need fully-qualified hostname"}
		}
		return &mailbox{received: mails}, nil
	}))
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- fmt.Sprintln(r.Method, r.URL.Path, r.Header.Get("Title"), string(body))
	}))
	defer web.Close()
	s := harness.NewSite(t, fmt.Sprintf("[notify]\nsmtp = 'smtp://site@%s'\nsmtp_password_file = 'password'\nwebhook = '%s/topic'\nheartbeat = '%[2]s/beat'", listener.Addr(), web.URL))
	s.Write("password", "hush\r\n")
	s.Write("config/site.json", strings.Replace(harness.SiteJSON, `"test"`, `"test\r\nBcc: thief@example.org"`, 1))
	expect := func(c chan string, parts ...string) {
		t.Helper()
		got := drain(c)
		if len(got) != len(parts) {
			t.Fatalf("got %q, want %q", got, parts)
		}
		for i, part := range parts {
			if harness.Contains(t, got[i], part); strings.Contains(got[i], "Bcc:[") {
				t.Errorf("the site's name became a header: %s", got[i])
			}
		}
	}

	s.Deploy("shop", `"version": "1"`, map[string]string{"update.sh": "echo ✗ café; exit 1"})
	s.Expect(1, "update-tappaas", "run")
	expect(mails, "shop: update.sh failed with status 1: café")
	expect(calls, "update sweep FAILED")
	s.Write("src/shop/update.sh", "true")
	s.Run("update-tappaas", "run")
	expect(mails, "update recovered")
	expect(calls, "POST /topic", "GET /beat")
	s.Run("update-tappaas", "run")
	expect(mails)
	expect(calls, "GET /beat")
}

func TestANoticeThatDidNotGetOutIsSentLater(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "[notify]\n")
	s.Env = append(s.Env, "PATH="+s.Path("tools")+":/usr/bin:/bin")
	s.Write("config/site.json", strings.Replace(harness.SiteJSON, `"repositories"`, `"hardware": {"nodes": [{"name": "n1"}, {"name": "n2"}]}, "repositories"`, 1))
	s.Write("config/torn.json", "{")
	s.Write("tools/ssh", "#!/bin/sh\nexit 255\n")
	harness.Contains(t, s.Expect(1, "update-tappaas", "sweep").Stderr, "exit status 255")
	harness.Contains(t, s.Read("config/update-tappaas.failures"), "NOT sent")
	s.Write("tools/ssh", "#!/bin/sh\ncase $* in *root@n2.mgmt.internal*sendmail*) cat >>mail ;; *) exit 255 ;; esac\n")
	s.Run("update-tappaas", "notify")
	harness.Contains(t, s.Read("mail"), "torn.json")
}

func TestAnOutageHaltsTheSweepAndNamesTheModule(t *testing.T) {
	t.Parallel()
	var shared *httptest.Server
	shared = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { _ = shared.Listener.Close() }))
	defer shared.Close()
	s := harness.NewSite(t, fmt.Sprintf("[update]\nprobes = [%q]\njobs = 1", shared.Listener.Addr()))
	cut := fmt.Sprintf(`exec 3<>/dev/tcp/%s; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3`, strings.Replace(shared.Listener.Addr().String(), ":", "/", 1))
	for name, script := range map[string]string{"a": "", "b": cut, "c": "", "d": ""} {
		s.Deploy(name, `"version": "1"`, map[string]string{"update.sh": script})
	}
	check := func(filter string) { s.Run("jq", "-e", filter, "config/last-update-result.json") }
	s.Expect(1, "update-tappaas", "sweep")
	check(`.not_attempted == 2 and (.shared_dependency_down | .culprit_module == "b" and .last_good_module == "a" and .not_attempted_modules == ["c", "d"])`)
	harness.Contains(t, s.Read("mail"), "stopped answering after the update of b")
	s.Expect(1, "update-tappaas", "sweep")
	check(`.not_attempted == 4 and .shared_dependency_down.culprit_module == ""`)
}

func TestAFullDiskStopsTheRunAndKeepsTheLastResult(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Deploy("shop", `"version": "1"`, map[string]string{"update.sh": `echo ran >>"$TRACE"`})
	if s.Try("unshare", "--mount", "mount", "-t", "tmpfs", "tmpfs", "home").Status != 0 {
		t.Skip("skipped: this user cannot mount a small file system")
	}
	out := s.Run("unshare", "--mount", "sh", "-ec", `cp -a config saved; mount -t tmpfs -o size=256k tmpfs config; cp -a saved/. config
		update-tappaas sweep; cp config/last-update-result.json before; cat /dev/zero >config/filler || : >trace
		if update-tappaas run; then exit 1; fi; cmp before config/last-update-result.json; test ! -s trace
		rm config/filler; update-tappaas run`)
	harness.Contains(t, out.Stdout+s.Read("mail"), "no space left on device", s.Path("config"), "FAILED on")
}
