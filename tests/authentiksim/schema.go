package authentiksim

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"mothership/tests/harness"
)

var router = sync.OnceValues(func() (routers.Router, error) {
	document, err := openapi3.NewLoader().LoadFromFile(filepath.Join(os.Getenv("TAPPAAS_CORPUS"), "devices/authentik/openapi-subset.json"))
	if err != nil {
		return nil, err
	}
	// The schema calls these objects, and Authentik gives null for the two of the three that a binding does not have.
	for _, name := range []string{"policy_obj", "group_obj", "user_obj"} {
		document.Components.Schemas["PolicyBinding"].Value.Properties[name].Value.Nullable = true
	}
	document.Components.Schemas["Outpost"].Value.Properties["service_connection_obj"].Value.Nullable = true
	return gorillamux.NewRouter(document)
})

// A schema checks traffic. Without a router, it takes everything.
type schema struct {
	t      testing.TB
	router routers.Router
}

func loadSchema(t testing.TB) schema {
	if _, benchmark := t.(*testing.B); benchmark || os.Getenv("TAPPAAS_CORPUS") == "" {
		t.Log("the check against Authentik's schema is skipped: TAPPAAS_CORPUS is not set, or this is a benchmark")
		return schema{}
	}
	routes, err := router()
	harness.Must(t, err)
	return schema{t, routes}
}

func (s schema) check(r *http.Request, reply *httptest.ResponseRecorder) {
	if s.router == nil {
		return
	}
	route, params, err := s.router.FindRoute(r)
	if err != nil {
		s.t.Errorf("Authentik has no %s %s", r.Method, r.URL.Path)
		return
	}
	for name := range r.URL.Query() {
		if route.Operation.Parameters.GetByInAndName("query", name) == nil {
			s.t.Errorf("%s takes no parameter %s", r.URL.Path, name)
		}
	}
	input := &openapi3filter.RequestValidationInput{
		Request: r, Route: route, PathParams: params, Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
		s.t.Errorf("%s %s: %.500s", r.Method, r.URL, err)
	}
	err = openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(strings.NewReader(reply.Body.String())),
	})
	if err != nil {
		s.t.Errorf("the double's reply to %s %s: %.500s", r.Method, r.URL, err)
	}
}
