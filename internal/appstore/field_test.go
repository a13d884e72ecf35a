package appstore

import (
	"crypto/ecdh"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func parsed(config string) (App, error) {
	return ReadWith("/missing/apps/a", func(string) ([]byte, error) { return []byte(config), nil })
}

func TestAValueMustFitItsField(t *testing.T) {
	for _, c := range []struct{ field, good, bad string }{
		{`"type": "Number"`, "1.5", "one"},
		{`"type": "ip"`, "::1", "a.example"},
		{`"type": "fqdn"`, "a.example.org", "192.0.2.1"},
		{`"type": "url"`, "https://a.example/b", "not one"},
		{`"type": "boolean"`, "false", "perhaps"},
		{`"type": "text", "min": "2", "max": 3`, "äöü", "abcd"},
		{`"type": "text", "options": [{"value": "a"}]`, "a", "b"},
		{`"type": "text", "regex": "^a+$"`, "aa", "ab"},
		{`"type": "password", "regex": "^(?=a)", "required": "true"`, "b", ""},
	} {
		app, err := parsed(`{"form_fields": [{"env_variable": "A", ` + c.field + `}]}`)
		if err != nil || app.Fields[0].Check(c.good) != nil || app.Fields[0].Check(c.bad) == nil {
			t.Errorf("%s: %v; it must take %q, and not %q", c.field, err, c.good, c.bad)
		}
	}
}

func TestAMistakeInTheConfigIsNamed(t *testing.T) {
	for config, want := range map[string]string{
		`{"Form_Fields": []}`: `must be spelled "form_fields"`,
		`{"port": 70000}`:     "port: must be a whole number",
		`{"form_fields": [{"type": "text", "env_variable": "../A"}]}`:            "form_fields[0].env_variable",
		`{"form_fields": [{"type": "random", "env_variable": "A", "min": 1e6}]}`: "up to 1024",
	} {
		if _, err := parsed(config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}

func TestAStoreCannotSetTheSitesVariablesOrASecret(t *testing.T) {
	app, err := parsed(`{"form_fields": [{"type": "text", "env_variable": "APP_DATA_DIR", "default": "/"},
		{"type": "random", "env_variable": "KEY", "default": "known"}]}`)
	if values := app.Values("a", nil); err != nil || values[DataVariable]+values["KEY"] != "" {
		t.Error(values, err)
	}
}

func TestADefaultThatIsANumberHasItsShortestForm(t *testing.T) {
	for written, want := range map[string]string{`10.0`: "10", `1e3`: "1000", `0.5`: "0.5", `"10.0"`: "10.0", `true`: "true"} {
		app, err := parsed(`{"form_fields": [{"type": "text", "env_variable": "A", "default": ` + written + `}]}`)
		if err != nil || app.Fields[0].Default != want {
			t.Errorf("%s: got %+v and %v, want %q", written, app.Fields, err, want)
		}
	}
}

func TestThePushKeysAreAPair(t *testing.T) {
	app, _ := parsed(`{"generate_vapid_keys": true}`)
	values := map[string]string{}
	for _, field := range app.Fields {
		values[field.Variable], _ = field.Generate(values)
	}
	raw, _ := base64.RawURLEncoding.DecodeString(values[vapidPrivateKey])
	key, err := ecdh.P256().NewPrivateKey(raw)
	if err != nil || base64.RawURLEncoding.EncodeToString(key.PublicKey().Bytes()) != values[vapidPublicKey] {
		t.Error(values, err)
	}
}
