package update

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
)

// Exim looks no name up and relays nothing: all that it takes is appended to the file inbox.
// As is usual, it offers a login only over TLS, even on loopback.
const eximConfig = `primary_hostname = mail.internal
spool_directory = DIR/spool
log_file_path = DIR/spool/%slog
keep_environment =
local_interfaces = 127.0.0.1
daemon_smtp_ports = PORT
tls_certificate = DIR/cert.pem
tls_privatekey = DIR/key.pem
auth_advertise_hosts = ${if def:tls_in_cipher {*}}
OPTION
acl_smtp_rcpt = accept RULE
begin routers
all:
  driver = accept
  transport = inbox
begin transports
inbox:
  driver = pipe
  command = /bin/sh -c "/bin/cat >>DIR/inbox"
  message_prefix =
  user = $exim_uid
  group = $exim_gid
begin authenticators
login:
  driver = plaintext
  public_name = PLAIN
  server_prompts = :
  server_condition = ${if eq{$auth2 $auth3}{site hush}}
`

func TestNoticeThroughExim(t *testing.T) {
	t.Parallel()
	const login, signedIn = "smtp_password_file = 'password'\nsmtp = ", "authenticated = *"
	for name, c := range map[string]struct{ option, rule, route string }{
		"sendmail":           {"", "", "sendmail = ['/usr/sbin/exim4', '-C', 'DIR/exim.conf', '-odi', '-t', '-oi']"},
		"without TLS":        {"tls_advertise_hosts =", "", "smtp = 'smtp://127.0.0.1:PORT'"},
		"login after TLS":    {"", signedIn, login + "'smtp://site@localhost:PORT'"},
		"TLS from the start": {"tls_on_connect_ports = PORT", signedIn, login + "'smtps://site@127.0.0.1:PORT'"},
	} {
		t.Run(name, func(t *testing.T) {
			exim := findServer(t, "/usr/sbin/exim4", "exim4-daemon-light")
			s := harness.NewSite(t, "[notify]\n"+c.route)
			certify(s)
			s.Write("password", "hush\n")
			s.Run("sh", "-ec", "install -m 666 /dev/null inbox; install -d -m 777 spool")
			_, port, _ := net.SplitHostPort(exim.address)
			here := strings.NewReplacer("DIR", s.Dir, "PORT", port)
			s.Write("exim.conf", here.Replace(strings.NewReplacer("OPTION", c.option, "RULE", c.rule).Replace(eximConfig)))
			s.Write("mothership.toml", here.Replace(s.Read("mothership.toml")))
			exim.start(s, "-C", s.Path("exim.conf"), "-bdf")

			// Three failures make one line that is longer than mail allows.
			fails := "echo ✗ café " + strings.Repeat("x", 380) + "; exit 1"
			s.Deploy("db", `"provides": ["a", "b"]`, map[string]string{"services/a/update-service.sh": fails, "services/b/update-service.sh": fails})
			s.Deploy("shop", `"dependsOn": ["db:a", "db:b"]`, map[string]string{"update.sh": fails})
			harness.Contains(t, s.Expect(1, "update-tappaas", "sweep").Stderr, "notice sent: mail to owner@example.org")
			if !harness.Within(20*time.Second, func() bool { return strings.Contains(s.Read("inbox"), "The whole site") }) {
				t.Fatalf("the notice is not delivered:\n%s%s", s.Read("spool/mainlog"), s.Read("inbox"))
			}
			subject, body := readMail(t, s.Read("inbox"))
			harness.Contains(t, subject+body, "update sweep FAILED", "update.sh failed with status 1: café "+strings.Repeat("x", 380))
		})
	}
}

// certify gives the site a certificate for 127.0.0.1, which it trusts.
func certify(s *harness.Site) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	harness.Must(s.T, err)
	s.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})))
	s.Env = append(s.Env, "SSL_CERT_FILE="+s.Path("cert.pem"))
}

func readMail(t *testing.T, text string) (subject, body string) {
	for line := range strings.Lines(text) {
		if len(line) > 1000 {
			t.Errorf("a line has %d bytes, which a relay may refuse", len(line))
		}
	}
	message, err := mail.ReadMessage(strings.NewReader(text))
	harness.Must(t, err)
	if message.Header.Get("Content-Transfer-Encoding") == "quoted-printable" {
		message.Body = quotedprintable.NewReader(message.Body)
	}
	content, err := io.ReadAll(message.Body)
	harness.Must(t, err)
	return message.Header.Get("Subject"), string(content)
}
