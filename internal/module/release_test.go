package module

import (
	"strings"
	"testing"

	"mothership/internal/site"
)

func TestAReleaseCannotAgreeToPublicAccess(t *testing.T) {
	root := site.Root{Dir: t.TempDir()}
	installed := `{"moduleSource": "` + root.Dir + `", "moduleFile": "."}`
	m, err := Parse("wiki", "wiki.json", []byte(installed))
	if err != nil {
		t.Fatal(err)
	}
	for _, release := range []string{
		`{"proxyAllowedZones": ["internet"], "proxyPublicAgreed": true}`,
		`{"dependsOn": ["network:proxy"], "config": {"network:proxy": {"proxyPublicAgreed": true}}}`,
	} {
		u, err := m.Upgrade(root, site.Site{}, func(string) ([]byte, error) { return []byte(release), nil })
		if err == nil || !strings.Contains(err.Error(), "only the site's owner") {
			t.Errorf("%v: %s", err, u.Merged.Raw)
		}
	}
}
