package manifest

import "testing"

func TestLinksStayWithinTheAddon(t *testing.T) {
	for name, c := range map[string]struct {
		check         func(string) error
		good, refused []string
	}{
		"target": {
			CheckTarget, []string{"", "#/a/../b", "?next=%2f", "settings", "/a/b:c", "/a..b"},
			[]string{"//host", "https://host", "#x://y", " javascript:x", `a\b`, "a\n", "../a", "/a/%2e%2e/b", "a%2Fb", "a%5cb", "%zz"},
		},
		"setup path": {
			checkSetupPath, []string{"/api/setup", "/setup?full=1"},
			[]string{"", "api", "//a", "/a//b", "/a..b", "/%2e%2e", "/a#b", "/a b", `/a\b`, "/a\t", "/a?x=%2f", "/%"},
		},
		"action": {
			func(url string) error {
				_, err := Slot{Kind: "action", URL: url}.Check("https://portal.internal", ProxyPrefix+"a/")
				return err
			},
			[]string{"/api/portal/apps/a/do?q={q}", "https://portal.internal/api/portal/apps/a/do"},
			[]string{"/api/portal/apps/ab/do", "/api/portal/apps/a/../b/do", "/api/portal/apps/a/./do", "https://portal.internal.other.internal/api/portal/apps/a/do"},
		},
	} {
		for _, text := range c.good {
			if err := c.check(text); err != nil {
				t.Errorf("%s %q: %s", name, text, err)
			}
		}
		for _, text := range c.refused {
			if c.check(text) == nil {
				t.Errorf("%s %q is accepted", name, text)
			}
		}
	}
}
