// Package authentiksim is an Authentik that keeps state and has the API's traps.
// Where TAPPAAS_CORPUS is set, each request and reply is checked against each of the vendor's OpenAPI schemas there.
package authentiksim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// Login is the content of a credentials file for it.
const Login = "token=hush-authentik\n"

// An Object is one row of a collection.
type Object = map[string]any

// An Authentik is the double. Read and change its state inside Edit.
type Authentik struct {
	*harness.Device
	// Rows holds each collection, by its path without slashes at the ends.
	Rows map[string][]Object
	// MaxPage is the cap that it silently puts on page_size.
	MaxPage int
	// Meddle may change a page of a collection, or return an HTTP status in its place.
	Meddle func(collection string, page int, reply Object) (status int)
	// GrantTypes makes it 2026.5, where a new OIDC provider has an empty grant_types.
	GrantTypes bool

	serial int
	grants map[string]grant
}

// Start serves a new installation, whose token is that of its superuser akadmin, until the test ends.
func Start(t testing.TB) *Authentik {
	a := &Authentik{Rows: map[string][]Object{}, MaxPage: 100, grants: map[string]grant{}}
	a.seed()
	schemas := loadSchemas(t)
	a.Device = harness.ServeDevice(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/application/o/") {
			a.serveOIDC(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		recorder := httptest.NewRecorder()
		status, reply := a.serve(r, body)
		recorder.Header().Set("Content-Type", "application/json")
		if recorder.WriteHeader(status); reply != nil {
			_ = json.NewEncoder(recorder).Encode(reply)
		}
		later := ""
		if a.GrantTypes {
			later = "grant_types"
		}
		for version, router := range schemas {
			if err := check(router, r, body, recorder, later); err != nil {
				t.Errorf("Authentik %s: %s %s: %.500s", version, r.Method, r.URL, err)
			}
		}
		w.WriteHeader(status)
		_, _ = w.Write(recorder.Body.Bytes())
	}))
	return a
}

func refuse(field, message string) (int, any) {
	return http.StatusBadRequest, Object{field: []string{message}}
}

func (a *Authentik) serve(r *http.Request, body []byte) (int, any) {
	if "token="+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")+"\n" != Login {
		return http.StatusForbidden, Object{"detail": "Token invalid/expired"}
	}
	path, ended := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/api/v3/"), "/")
	fields := Object{}
	if len(body) > 0 && json.Unmarshal(body, &fields) != nil {
		return refuse("non_field_errors", "JSON parse error")
	}
	for name, c := range collections {
		rest, within := strings.CutPrefix(path+"/", name+"/")
		key, action, _ := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
		switch row := a.Find(name, c.key, key); {
		case !within || !ended:
		case key == "me":
			return http.StatusOK, Object{"user": a.self()}
		case key == "" && r.Method == http.MethodGet:
			return a.list(name, r.URL.Query())
		case key == "":
			return a.write(name, nil, fields)
		case row == nil:
		case action != "":
			return a.changeMembership(row, action, fields)
		case r.Method == http.MethodGet:
			return http.StatusOK, a.render(name, row)
		case r.Method == http.MethodDelete:
			a.remove(name, row)
			return http.StatusNoContent, nil
		default:
			return a.write(name, row, fields)
		}
	}
	return http.StatusNotFound, Object{"detail": "Not found."}
}

// Find returns the row of a collection whose field has a value, or nil.
func (a *Authentik) Find(collection, field string, value any) Object {
	for _, row := range a.Rows[collection] {
		if row[field] != nil && fmt.Sprint(row[field]) == fmt.Sprint(value) {
			return row
		}
	}
	return nil
}

func (a *Authentik) list(collection string, query url.Values) (int, any) {
	rows := slices.DeleteFunc(slices.Clone(a.Rows[collection]), func(row Object) bool {
		return slices.ContainsFunc([]string{"slug", "target", "managed__iexact"}, func(filter string) bool {
			return query.Has(filter) && row[strings.TrimSuffix(filter, "__iexact")] != query.Get(filter)
		})
	})
	page, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("page_size"), "20"))
	size = min(size, a.MaxPage)
	from, to, next := min((page-1)*size, len(rows)), min(page*size, len(rows)), 0
	if to < len(rows) {
		next = page + 1
	}
	results := []Object{}
	for _, row := range rows[from:to] {
		results = append(results, a.render(collection, row))
	}
	reply := Object{"results": results, "autocomplete": Object{}, "pagination": Object{
		"next": next, "previous": page - 1, "count": len(rows), "current": page, "total_pages": (len(rows) + size - 1) / size, "start_index": from + 1, "end_index": to,
	}}
	if a.Meddle != nil {
		if status := a.Meddle(collection, page, reply); status != 0 {
			return status, Object{"detail": "meddled with"}
		}
	}
	return http.StatusOK, reply
}

func (a *Authentik) write(collection string, row, fields Object) (int, any) {
	c := collections[collection]
	if other := a.Find(collection, c.unique, fields[c.unique]); other != nil && other["pk"] != row["pk"] {
		return refuse(c.unique, "This field must be unique.")
	}
	if collection == Proxies && cmp.Or(fields["mode"], "proxy") == "proxy" && fields["internal_host"] == nil {
		return refuse("internal_host", "Internal host cannot be empty when forward auth is disabled.")
	}
	if collection == Bindings && (a.Find(Applications, "pk", fields["target"]) == nil || a.Find(Groups, "pk", fields["group"]) == nil) {
		return refuse("non_field_errors", "One of 'policy', 'group' or 'user' must be set.")
	}
	if row != nil {
		maps.Copy(row, fields)
		return http.StatusOK, a.render(collection, row)
	}
	for _, name := range strings.Fields(c.required) {
		if fields[name] == nil {
			return refuse(name, "This field is required.")
		}
	}
	return http.StatusCreated, a.render(collection, a.Add(collection, fields))
}

func (a *Authentik) changeMembership(group Object, action string, fields Object) (int, any) {
	user := a.Find(Users, "pk", fields["pk"])
	if user == nil {
		return http.StatusNotFound, nil
	}
	groups := slices.DeleteFunc(user["groups"].([]any), func(key any) bool { return key == group["pk"] })
	if user["groups"] = groups; action == "add_user" {
		user["groups"] = append(groups, group["pk"])
	}
	return http.StatusNoContent, nil
}

func (a *Authentik) remove(collection string, row Object) {
	a.Rows[collection] = slices.DeleteFunc(a.Rows[collection], func(other Object) bool { return other["pk"] == row["pk"] })
	a.Rows[Bindings] = slices.DeleteFunc(a.Rows[Bindings], func(b Object) bool { return b["target"] == row["pk"] })
	if app := a.Find(Applications, "provider", row["pk"]); app != nil {
		app["provider"] = nil
	}
	for _, outpost := range a.Rows[Outposts] {
		outpost["providers"] = slices.DeleteFunc(outpost["providers"].([]any), func(key any) bool { return fmt.Sprint(key) == fmt.Sprint(row["pk"]) })
	}
}
