package https

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"mothership/internal/site/settings"
)

func serve(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handle)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func call(t *testing.T, d settings.Device, request Request) string {
	c, err := New("box", d)
	if err == nil {
		c.Conceal("hush")
		err = c.Do(t.Context(), request, new(any))
	}
	return fmt.Sprint(err)
}

func TestTLSIsAlwaysVerified(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	pin, ca := Fingerprint(server.Certificate()), filepath.Join(t.TempDir(), "ca.pem")
	_ = os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)
	advice := fmt.Sprintf("under [box] in the settings: fingerprint = %q", pin)
	for _, c := range []struct {
		device settings.Device
		want   string
	}{
		{settings.Device{URL: server.URL}, advice},
		{settings.Device{URL: server.URL, Fingerprint: strings.Repeat("0", 64)}, advice},
		{settings.Device{URL: server.URL, Fingerprint: "abc"}, "is not a SHA-256"},
		{settings.Device{URL: server.URL, Fingerprint: strings.Repeat("0", 64) + ", sha256:" + strings.ToLower(pin)}, "<nil>"},
		{settings.Device{URL: server.URL, CAFile: ca}, "<nil>"},
		{settings.Device{URL: "https://127.0.0.1:1", FallbackURLs: []string{server.URL}, CAFile: ca}, "<nil>"},
		{settings.Device{URL: "https://127.0.0.1:1/first", FallbackURLs: []string{"https://127.0.0.1:1"}}, "/first does not answer"},
		{settings.Device{URL: "http://box.example"}, "must be https"},
	} {
		if got := call(t, c.device, Request{Method: "POST", Path: "/"}); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s, want %s", c.device, got, c.want)
		}
	}
}

func TestRetriesLimitsAndRedaction(t *testing.T) {
	var calls atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch first := calls.Add(1) == 1; {
		case r.URL.Path == "/huge":
			_, _ = w.Write(make([]byte, MaxReply+1))
		case r.URL.Path == "/away":
			http.Redirect(w, r, "/", http.StatusFound)
		case r.URL.Path == "/page":
			fmt.Fprint(w, "<html>")
		case first:
			http.Error(w, "the key hush is busy", http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, "{}")
		}
	})
	for request, want := range map[string]string{
		"GET /": "<nil>", "POST /": "the key [secret] is busy", "GET /huge": "larger than the limit", "GET /away": "302", "GET /page": "cannot be read",
	} {
		calls.Store(0)
		method, path, _ := strings.Cut(request, " ")
		if got := call(t, settings.Device{URL: server.URL, Fingerprint: Fingerprint(server.Certificate())}, Request{Method: method, Path: path}); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
	}
}

func TestCredentialsAsPeopleWriteThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "login")
	for _, text := range []string{"key=a=\nsecret=b", "\ufeff# note\r\nSECRET = \"b\"\r\nKey='a='\r\n", "a=\nb\n", "key=a=\rsecret=b\r", "export key=a=\nexport secret=b"} {
		_ = os.WriteFile(path, []byte(text), 0o600)
		if got, err := ReadCredentials(path, "key", "secret"); fmt.Sprint(got, err) != "map[key:a= secret:b] <nil>" {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}

func TestASecretIsHiddenInItsJSONSpellingToo(t *testing.T) {
	c := new(Client)
	c.Conceal(`hush"a\b`)
	if got := c.Redact(`{"bad": "hush\"a\\b"}`); got != `{"bad": "[secret]"}` {
		t.Error(got)
	}
}

func TestAnUnknownKeyIsNeverAPassword(t *testing.T) {
	path := filepath.Join(t.TempDir(), "login")
	for text, want := range map[string]string{
		"username=a\npasword=hush": "map[] " + path + ":2: a line must start with one of username=, password=",
		"username=a\npw=hush":      "map[username:a] <nil>",
		"a\nhush=b":                "map[password:hush=b username:a] <nil>",
	} {
		_ = os.WriteFile(path, []byte(text), 0o600)
		if got, err := ReadCredentials(path, "username", "password"); fmt.Sprint(got, err) != want {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}
