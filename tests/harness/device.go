package harness

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"mothership/internal/device/https"
)

// A Device is the HTTPS server of a double, with a self-signed certificate. Its handler runs under its mutex,
// which a test takes too, with Edit, to look at the double's state or meddle with it.
type Device struct {
	*httptest.Server
	mu       sync.Mutex
	delay    time.Duration
	requests []string
}

// ServeDevice serves a double until the test ends.
func ServeDevice(t testing.TB, handler http.Handler) *Device {
	d := &Device{}
	d.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		d.requests = append(d.requests, r.Method+" "+r.URL.RequestURI())
		delay := d.delay
		d.mu.Unlock()
		time.Sleep(delay)
		d.Edit(func() { handler.ServeHTTP(w, r) })
	}))
	d.Config.ErrorLog = log.New(io.Discard, "", 0)
	d.StartTLS()
	t.Cleanup(d.Close)
	return d
}

// Edit calls do while no request is served.
func (d *Device) Edit(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

// Delay is added to every reply from now on.
func (d *Device) Delay(delay time.Duration) { d.Edit(func() { d.delay = delay }) }

// Requests lists those since the last call, as "METHOD URI".
func (d *Device) Requests() (list []string) {
	d.Edit(func() { list, d.requests = d.requests, nil })
	return list
}

// Settings is the device's table of the settings file.
func (d *Device) Settings(table string) string {
	return fmt.Sprintf("[%s]\nurl = %q\nfingerprint = %q\n", table, d.URL, https.Fingerprint(d.Certificate()))
}
