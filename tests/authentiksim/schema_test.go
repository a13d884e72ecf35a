package authentiksim

import (
	"net/http/httptest"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestWhatASchemaDoesNotAllowIsFound(t *testing.T) {
	harness.Corpus(t, "devices")
	for version, router := range loadSchemas(t) {
		for body, want := range map[string]string{`{"name": "g", "colour": "red"}`: "no field colour", `{"name": 7}`: "request body", `{"name": "g"}`: "response body"} {
			r, reply := httptest.NewRequest("POST", "/api/v3/core/groups/", strings.NewReader(body)), httptest.NewRecorder()
			r.Header.Set("Content-Type", "application/json")
			reply.Header().Set("Content-Type", "application/json")
			reply.WriteHeader(201)
			_, _ = reply.WriteString("{}")
			if err := check(router, r, []byte(body), reply, ""); err == nil || !strings.Contains(err.Error(), want) {
				t.Error(version, body, err)
			}
		}
	}
}
