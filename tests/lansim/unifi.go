// Package lansim has a UniFi controller and a RouterOS switch that keep state and have their APIs' traps.
// Where TAPPAAS_CORPUS is set, requests are checked against the lists of fields and commands there.
package lansim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// UniFiLogin is the content of a credentials file for the controller.
const UniFiLogin = "username=local\npassword=hush-unifi\n"

// A Record is one of UniFi's.
type Record = map[string]any

// A UniFi is a controller with the switch "core", of ten ports, and the access points "hall" and "garden". Read and change its state inside Edit.
type UniFi struct {
	*harness.Device
	// Records holds device, networkconf, portconf, wlanconf, usergroup and apgroups.
	Records map[string][]Record
	// Logins counts them. More than three are refused, and only the latest session counts.
	Logins int
	// Throttled is how many of the next logins are refused as too many.
	Throttled int
	// Standalone makes it a controller without UniFi OS, and Offline makes every request fail.
	Standalone, Offline bool

	t     testing.TB
	ids   int
	csrf  int
	model unifiModel
}

// StartUniFi serves a controller until the test ends.
func StartUniFi(t testing.TB) *UniFi {
	var ports []any
	for n := 1; n <= 10; n++ {
		ports = append(ports, Record{"port_idx": n, "is_uplink": n == 10})
	}
	u := &UniFi{t: t, model: loadUniFiModel(t), Records: map[string][]Record{
		"device": {
			{"_id": "core", "name": "core", "type": "usw", "state": 1, "port_table": ports, "port_overrides": []any{}},
			{"_id": "hall", "name": "hall", "type": "uap", "state": 1, "mac": "02:00:00:00:0a:01"},
			{"_id": "garden", "name": "garden", "type": "uap", "state": 1, "mac": "02:00:00:00:0a:02"},
		},
		"apgroups":    {{"_id": "all", "name": "All APs", "attr_no_delete": true, "device_macs": []any{"02:00:00:00:0a:01", "02:00:00:00:0a:02"}}},
		"networkconf": {{"_id": "default", "name": "Default", "purpose": "corporate"}, {"_id": "wan", "name": "Internet", "purpose": "wan"}},
		"usergroup":   {{"_id": "users", "name": "Default", "attr_no_delete": true}},
	}}
	u.Device = harness.ServeDevice(t, u)
	return u
}

// Find returns the record with a value in a field, or nil.
func (u *UniFi) Find(collection, field string, value any) Record {
	for _, record := range u.Records[collection] {
		if fmt.Sprint(record[field]) == fmt.Sprint(value) {
			return record
		}
	}
	return nil
}

// Override returns the settings of a port of the switch, or nil.
func (u *UniFi) Override(port int) Record {
	for _, override := range u.Records["device"][0]["port_overrides"].([]any) {
		if fmt.Sprint(override.(Record)["port_idx"]) == fmt.Sprint(port) {
			return override.(Record)
		}
	}
	return nil
}

// Carries says what a port passes, as "UNTAGGED [TAGGED...]".
func (u *UniFi) Carries(port int) string {
	override, tagged := u.Override(port), []string{}
	excluded, _ := override["excluded_networkconf_ids"].([]any)
	for _, network := range u.Records["networkconf"] {
		if id := network["_id"]; network["vlan"] != nil && id != override["native_networkconf_id"] && override["tagged_vlan_mgmt"] != "block_all" &&
			(override["tagged_vlan_mgmt"] != "custom" || !slices.Contains(excluded, id)) {
			tagged = append(tagged, fmt.Sprint(network["vlan"]))
		}
	}
	slices.Sort(tagged)
	return fmt.Sprint(cmp.Or(u.Find("networkconf", "_id", override["native_networkconf_id"])["vlan"], 1), " ", tagged)
}

// Offers names the access points that offer an SSID.
func (u *UniFi) Offers(ssid string) (points []string) {
	groups, _ := u.Find("wlanconf", "name", ssid)["ap_group_ids"].([]any)
	for _, id := range groups {
		for _, mac := range u.Find("apgroups", "_id", id)["device_macs"].([]any) {
			points = append(points, u.Find("device", "mac", mac)["name"].(string))
		}
	}
	return points
}

const groupsPath = "/v2/api/site/default/apgroups"

func (u *UniFi) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body Record
	_ = json.NewDecoder(r.Body).Decode(&body)
	prefix, login := "/proxy/network", "/api/auth/login"
	if u.Standalone {
		prefix, login = "", "/api/login"
	}
	cookie, _ := r.Cookie("TOKEN")
	path, inside := strings.CutPrefix(r.URL.Path, prefix)
	switch {
	case u.Offline:
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/" && u.Standalone:
		http.Redirect(w, r, "/manage", http.StatusFound)
	case r.URL.Path == "/":
	case r.URL.Path == login && (u.Logins >= 3 || u.Throttled > 0):
		u.Throttled--
		w.WriteHeader(http.StatusTooManyRequests)
	case r.URL.Path == login && body["username"] == "local" && body["password"] == "hush-unifi":
		u.Logins++
		http.SetCookie(w, &http.Cookie{Name: "TOKEN", Value: fmt.Sprint("session", u.Logins)})
		w.Header().Set("X-CSRF-Token", fmt.Sprint(u.csrf))
	case cookie == nil || cookie.Value != fmt.Sprint("session", u.Logins):
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method != http.MethodGet && r.Header.Get("X-CSRF-Token") != fmt.Sprint(u.csrf):
		w.WriteHeader(http.StatusForbidden)
	case !inside:
		w.WriteHeader(http.StatusNotFound)
	case strings.HasPrefix(path, groupsPath): // the newer API has no envelope
		data, refusal := u.serve(r.Method, "apgroups", strings.Trim(strings.TrimPrefix(path, groupsPath), "/"), body)
		if refusal != "" {
			http.Error(w, refusal, http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(data)
	default:
		if r.Method != http.MethodGet {
			u.csrf++
			w.Header().Set("X-Updated-Csrf-Token", fmt.Sprint(u.csrf))
		}
		parts := append(strings.Split(strings.TrimPrefix(path, "/api/s/default/"), "/"), "", "")
		data, refusal := u.serve(r.Method, parts[1], parts[2], body)
		meta := Record{"rc": "ok"}
		if refusal != "" { // with HTTP 200, and with what was sent
			meta = Record{"rc": "error", "msg": refusal, "validationError": body}
		}
		_ = json.NewEncoder(w).Encode(Record{"meta": meta, "data": append([]Record{}, data...)})
	}
}

func (u *UniFi) serve(method, collection, id string, body Record) (data []Record, refusal string) {
	record := u.Find(collection, "_id", id)
	switch {
	case method == http.MethodGet:
		return u.Records[collection], ""
	case method != http.MethodPost && record == nil:
		return nil, "api.err.IdInvalid"
	case method == http.MethodDelete:
		u.Records[collection] = slices.DeleteFunc(u.Records[collection], func(r Record) bool { return r["_id"] == id })
		return nil, ""
	}
	if err := u.model.check(collection, body); err != nil {
		u.t.Errorf("UniFi's %s: %s", collection, err)
		return nil, "api.err.InvalidPayload"
	}
	if refusal = u.check(body); refusal != "" {
		return nil, refusal
	}
	if method == http.MethodPut {
		maps.Copy(record, body)
		return nil, "" // a change is answered without data
	}
	switch {
	case u.Find(collection, "name", body["name"]) != nil || collection == "networkconf" && u.Find(collection, "vlan", body["vlan"]) != nil:
		return nil, "api.err.VlanUsed"
	case collection == "wlanconf" && (body["usergroup_id"] != "users" || body["ap_group_ids"] == nil):
		return nil, "api.err.ApGroupMissing"
	}
	u.ids++
	body["_id"], u.Records[collection] = fmt.Sprintf("%024x", u.ids), append(u.Records[collection], body)
	return []Record{body}, ""
}

func (u *UniFi) check(body Record) string {
	overrides, _ := body["port_overrides"].([]any)
	for _, override := range overrides {
		if refusal := u.check(override.(Record)); refusal != "" {
			return refusal
		}
	}
	for field, value := range body {
		if strings.HasSuffix(field, "networkconf_id") && u.Find("networkconf", "_id", value) == nil || field == "x_passphrase" && strings.Contains(value.(string), "é") {
			return "api.err.InvalidPayload"
		}
	}
	return ""
}
