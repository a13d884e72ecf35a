package faults

import (
	"fmt"
	"strings"
	"testing"

	"mothership/internal/files"
	"mothership/internal/site/settings"
	"mothership/tests/harness"
)

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	t.Parallel()
	const room = files.MaxSize - 100
	for i, c := range []struct{ file, content, want string }{
		{"config/site.json", strings.Repeat(" ", files.MaxSize+1), "site.json: larger than the limit of 8 MiB"},
		{"config/site.json", `{"_": ` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + "}", "site.json:1:70: nested deeper than the limit of 64"},
		{"config/site.json", strings.Repeat("[", room), "site.json:1:65: nested deeper than the limit of 64"},
		{"mothership.toml", strings.Repeat(" ", settings.MaxSize+1), "mothership.toml: larger than the limit of 64 KiB"},
		{"mothership.toml", "a = " + strings.Repeat("[", 60_000), "nested more than the maximum of 10000 levels"},
		{"mothership.toml", "[" + strings.Repeat("a.", settings.MaxSize/2-2) + "a]", "mothership.toml:1: "},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			s := harness.NewSite(t, "")
			s.Write(c.file, c.content)
			// Only the data segment is capped, since Go reserves far more addresses than it uses.
			out := s.Expect(1, "sh", "-c", "ulimit -d 300000; exec site-manager validate").String()
			harness.Contains(t, out, c.want)
		})
	}
}
