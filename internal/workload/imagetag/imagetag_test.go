package imagetag

import (
	"strings"
	"testing"
)

func TestNewerKeepsToTheFormOfTheTag(t *testing.T) {
	for _, c := range []struct{ current, tags, minor, major string }{
		{"1.2.3", "latest 1.2.2 1.2.3 1.2.10 1.2.9 1.3 1.4.0-rc1 2.0.0 10.1.0 3.1.0", "1.2.10", "10.1.0"},
		{"v1.2", "1.9 v1.3 v1.3.1", "v1.3", ""},
		{"16-alpine", "16.4-alpine 17 17-alpine 18beta1-alpine", "", "17-alpine"},
		{"0.4.1", "0.4.2 0.5.0", "0.4.2", "0.5.0"},
		{"3", "20240101 4", "", "4"},
		{"2024.1.0", "2024.12.1 2025.1.0", "2024.12.1", "2025.1.0"},
		{"latest", "1 2", "", ""},
	} {
		if minor, major := Newer(c.current, strings.Fields(c.tags)); minor != c.minor || major != c.major {
			t.Errorf("%s among %s: got %q and %q", c.current, c.tags, minor, major)
		}
	}
}

func TestSplitTellsAPortFromATag(t *testing.T) {
	for image, want := range map[string]Name{
		"host:5000/app": {"host:5000/app", "latest", ""}, "host:5000/app:1@sha256:a": {"host:5000/app", "1", "sha256:a"}, "app@sha256:a": {"app", "", "sha256:a"},
	} {
		if got := Split(image); got != want {
			t.Errorf("%s: got %+v", image, got)
		}
	}
}
