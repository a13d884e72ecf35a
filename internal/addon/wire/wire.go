// Package wire reads and writes the bodies of the portal's own API, and of its executor's: JSON for results, and plain text for errors.
package wire

import (
	"encoding/json"
	"io"
	"net/http"

	"mothership/internal/addon"
)

const bodyLimit = 64 << 10

// A Func answers a request with a value, or with an error. A nil value is 204.
type Func func(r *http.Request) (any, error)

func (f Func) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, bodyLimit)
	switch value, err := f(r); {
	case err != nil:
		Fail(w, err)
	case value == nil:
		w.WriteHeader(http.StatusNoContent)
	default:
		Write(w, http.StatusOK, value)
	}
}

// Fail answers with an error.
func Fail(w http.ResponseWriter, err error) {
	cause := addon.CauseOf(err)
	if cause == addon.SignedOut {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	http.Error(w, err.Error(), int(cause))
}

// Write sends a value as JSON.
func Write(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}

// Read fills value from the body of a request to a Func.
func Read(r *http.Request, value any) error {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, value)
	}
	if err != nil {
		return addon.BadRequest.Errorf("the request must be JSON of at most %d KiB: %w", bodyLimit>>10, err)
	}
	return nil
}
