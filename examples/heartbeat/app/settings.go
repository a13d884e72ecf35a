package main

import (
	"encoding/json"
	"net/url"
	"strings"
	"unicode"
)

// An edit changes the fields that it has. Token is a string that replaces the secret, or {"clear": true}.
type edit struct {
	URL     *string         `json:"url"`
	Seconds *int            `json:"seconds"`
	Token   json.RawMessage `json:"token"`
}

type fieldError struct {
	Entity  string `json:"entity"`
	ID      string `json:"id"`
	Field   string `json:"field"`
	Message string `json:"message"`
}

// apply returns the fields that it changed, and every fault of the edit.
func (e edit) apply(s *settings, v vault) (changed []string, faults []fieldError) {
	field := func(name string, valid bool, message string) {
		if changed = append(changed, name); !valid {
			faults = append(faults, fieldError{"settings", "1", name, message})
		}
	}
	if e.URL != nil && *e.URL != s.URL {
		u, err := url.Parse(*e.URL)
		field("url", *e.URL == "" || err == nil && u.Host != "" && u.User == nil && (u.Scheme == "http" || u.Scheme == "https"),
			"Give an http(s) URL without a login.")
		if old, _ := url.Parse(s.URL); err == nil && old.Host != u.Host && s.Token.Sealed != nil && e.Token == nil {
			field("token", false, "Enter the token again, or remove it: a stored one is never sent to a new host.")
		}
		s.URL = *e.URL
	}
	if e.Seconds != nil && *e.Seconds != s.Seconds {
		s.Seconds = *e.Seconds
		field("seconds", s.Seconds >= 10 && s.Seconds <= 86400, "Give 10 to 86400 seconds.")
	}
	var text string
	var removal struct{ Clear bool }
	switch {
	case e.Token == nil:
	case json.Unmarshal(e.Token, &removal) == nil && removal.Clear:
		s.Token = secret{}
		field("token", true, "")
	default:
		field("token", json.Unmarshal(e.Token, &text) == nil && text != "" && !strings.ContainsFunc(text, unicode.IsControl), "Give one line of text.")
		s.Token = v.seal(tokenPlace, text)
	}
	return changed, faults
}

// public is the settings as the API shows them.
func (s settings) public() any {
	token := map[string]any{"set": s.Token.Sealed != nil, "updatedAt": nil}
	if s.Token.Sealed != nil {
		token["updatedAt"] = s.Token.UpdatedAt
	}
	return map[string]any{"revision": s.Revision, "url": s.URL, "seconds": s.Seconds, "token": token}
}
