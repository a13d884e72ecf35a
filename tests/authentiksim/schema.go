package authentiksim

import (
	"bytes"
	"encoding/json"
	"fmt"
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

// nullable are the relations that Authentik gives as null when they are not set, although some of its schemas do not allow that.
const nullable = `PolicyBinding.policy_obj PolicyBinding.group_obj PolicyBinding.user_obj Outpost.service_connection_obj Application.provider_obj`

// versions has a router for each schema in the corpus, by the version that it describes.
var versions = sync.OnceValues(func() (map[string]routers.Router, error) {
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("TAPPAAS_CORPUS"), "devices/authentik/openapi*"))
	all := map[string]routers.Router{}
	for _, path := range paths {
		document, err := openapi3.NewLoader().LoadFromFile(path)
		if err != nil {
			return nil, err
		}
		for _, name := range strings.Fields(nullable) {
			owner, field, _ := strings.Cut(name, ".")
			document.Components.Schemas[owner].Value.Properties[field].Value.Nullable = true
		}
		if all[document.Info.Version], err = gorillamux.NewRouter(document); err != nil {
			return nil, err
		}
	}
	return all, nil
})

func loadSchemas(t testing.TB) map[string]routers.Router {
	if _, benchmark := t.(*testing.B); benchmark || !harness.HasSchema(t, "Authentik") {
		return nil
	}
	all, err := versions()
	if harness.Must(t, err); len(all) == 0 {
		t.Fatal("TAPPAAS_CORPUS has no schema of Authentik")
	}
	return all
}

// check finds what one version's schema does not allow in a request or its reply. later names a field that only a later version has.
func check(router routers.Router, r *http.Request, body []byte, reply *httptest.ResponseRecorder, later string) (err error) {
	route, params, err := router.FindRoute(r)
	if err != nil {
		return err
	}
	for name := range r.URL.Query() {
		if route.Operation.Parameters.GetByInAndName("query", name) == nil {
			return fmt.Errorf("it takes no parameter %s", name)
		}
	}
	var fields Object
	_ = json.Unmarshal(body, &fields) // ValidateRequest tells of what is no JSON, and not of a field that Authentik would ignore
	for name := range fields {
		if takes := route.Operation.RequestBody; name != later && (takes == nil || takes.Value.Content.Get("application/json").Schema.Value.Properties[name] == nil) {
			return fmt.Errorf("it takes no field %s", name)
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	input := &openapi3filter.RequestValidationInput{
		Request: r, Route: route, PathParams: params, Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
		return err
	}
	return openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(bytes.NewReader(reply.Body.Bytes())),
	})
}
