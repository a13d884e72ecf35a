package lansim

import (
	"encoding/json"
	"strings"
	"testing"

	"mothership/tests/harness"
)

func TestWhatTheModelsDoNotHaveIsRefused(t *testing.T) {
	harness.Corpus(t, "devices")
	model := loadUniFiModel(t)
	for request, taken := range map[string]bool{
		`networkconf {"name": "lab", "vlan": 260}`: true, `networkconf {"vlan": "260"}`: false, `networkconf {"x_passphrase": "of a WLAN"}`: false,
		`device {"port_overrides": [{"port_idx": 1}]}`: true, `device {"port_overrides": [{"purpose": "guest"}]}`: false,
	} {
		collection, text, _ := strings.Cut(request, " ")
		var body Record
		harness.Must(t, json.Unmarshal([]byte(text), &body))
		if err := model.check(collection, body); (err == nil) != taken {
			t.Error(request, err)
		}
	}
	tree := StartRouterOS(t).tree
	for request, taken := range map[string]bool{
		"PUT vlan copy-from": true, "PATCH vlan/*1A tagged": true, "PATCH vlan/*1A copy-from": false, "PATCH vlan/*1A current-tagged": false,
		"PATCH port/*1 vlan-ids": false, "PUT vlans bridge": false, "POST vlan bridge": false,
	} {
		words := strings.Fields(request)
		if err := tree.check(words[0], "/rest/interface/bridge/"+words[1], Row{words[2]: "x"}); (err == nil) != taken {
			t.Error(request, err)
		}
	}
}
