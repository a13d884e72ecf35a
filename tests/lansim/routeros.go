package lansim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// RouterOSLogin is the content of a credentials file for the switch.
const RouterOSLogin = "username=api\npassword=hush-routeros\ntls=true\nport=8729\n"

// A Row is one of RouterOS's records.
type Row = map[string]string

// A RouterOS is a switch with one bridge and the ports ether1 to ether5. Read and change its state inside Edit.
type RouterOS struct {
	*harness.Device
	Bridge       Row
	Ports, VLANs []Row
	// Offline makes every request fail.
	Offline bool

	ids  int
	tree menu
}

// StartRouterOS serves a switch until the test ends.
func StartRouterOS(t testing.TB) *RouterOS {
	r := &RouterOS{Bridge: Row{".id": "*1", "name": "bridge", "vlan-filtering": "true"}, ids: 25}
	for n := 1; n <= 5; n++ {
		r.Ports = append(r.Ports, Row{".id": fmt.Sprint("*", n), "bridge": "bridge", "interface": fmt.Sprint("ether", n), "pvid": "1", "frame-types": "admit-all"})
	}
	readCorpus(t, &r.tree, "routeros", "inspect-7.23.3-subset.json")
	r.Device = harness.ServeDevice(t, r)
	return r
}

// Carries says what a port passes, as "UNTAGGED [TAGGED...]".
func (r *RouterOS) Carries(port int) string {
	tagged := []string{}
	for _, vlan := range r.VLANs {
		if slices.Contains(strings.Split(vlan["tagged"], ","), fmt.Sprint("ether", port)) {
			tagged = append(tagged, vlan["vlan-ids"])
		}
	}
	slices.Sort(tagged)
	return fmt.Sprint(r.Ports[port-1]["pvid"], " ", tagged)
}

func (r *RouterOS) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if r.Offline {
		panic(http.ErrAbortHandler)
	}
	status, answer := r.serve(request)
	if status >= 400 {
		answer = map[string]any{"error": status, "message": http.StatusText(status), "detail": answer}
	}
	if w.WriteHeader(status); status != http.StatusNoContent {
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func (r *RouterOS) serve(request *http.Request) (int, any) {
	parts := append(strings.Split(strings.TrimPrefix(request.RequestURI, "/rest/interface/bridge"), "/"), "", "") // an escaped id stays unknown
	rows := &r.Ports
	if parts[1] == "vlan" {
		rows = &r.VLANs
	}
	at := slices.IndexFunc(*rows, func(row Row) bool { return row[".id"] == parts[2] })
	var body Row
	malformed := json.NewDecoder(request.Body).Decode(&body)
	unknown := r.tree.check(request.Method, request.RequestURI, body)
	switch user, password, _ := request.BasicAuth(); {
	case user != "api" || password != "hush-routeros":
		return 401, ""
	case unknown != nil:
		return 400, unknown.Error()
	case request.Method == http.MethodGet && parts[1] == "":
		return 200, []Row{r.Bridge}
	case request.Method == http.MethodGet:
		list := append([]Row{}, *rows...)
		for _, port := range r.Ports {
			if parts[1] == "vlan" {
				list = append(list, Row{".id": "*D" + port[".id"][1:], "bridge": "bridge", "dynamic": "true", "vlan-ids": port["pvid"], "tagged": "", "untagged": port["interface"]})
			}
		}
		return 200, list
	case request.Method != http.MethodPut && at < 0:
		return 404, "no such item"
	case request.Method == http.MethodDelete:
		*rows = slices.Delete(*rows, at, at+1)
		return 204, nil
	case request.Header.Get("Content-Type") != "application/json":
		return 415, ""
	case malformed != nil:
		return 400, "every value must be a string"
	}
	if request.Method == http.MethodPatch {
		maps.Copy((*rows)[at], body)
		return 200, (*rows)[at]
	}
	if slices.ContainsFunc(*rows, func(row Row) bool { return row["vlan-ids"] == body["vlan-ids"] }) {
		return 400, "failure: vlan already added"
	}
	r.ids++
	body[".id"], body["dynamic"], *rows = fmt.Sprintf("*%X", r.ids), "false", append(*rows, body)
	return 201, body
}
