package site_test

import (
	"strings"
	"testing"
	"time"

	"mothership/internal/site"
)

func TestParseUntil(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 10, 12, 0, 0, 0, time.FixedZone("CET", 3600))
	for text, want := range map[string]string{
		"90m": "2030-01-10 13:30", "3d": "2030-01-13 12:00", " 2W ": "2030-01-24 12:00", "3 days": "2030-01-13 12:00",
		"18:00": "2030-01-10 18:00", "7:30": "2030-01-11 07:30", "2030-01-31": "2030-01-31 00:00",
		"2030-01-31 08:15": "2030-01-31 08:15", "2030-01-31t08:15": "2030-01-31 08:15", "2030-01-31T08:15:00Z": "2030-01-31 09:15",
	} {
		end, err := site.ParseUntil(text, now)
		if got := end.In(now.Location()).Format("2006-01-02 15:04"); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "neither", "soon": "neither", "3": "neither", "2030-02-30": "neither", "999999w": "neither",
		"0d": "not in the future", "-1h": "not in the future", "2030-01-10": "not in the future",
	} {
		if _, err := site.ParseUntil(text, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %q", text, err, want)
		}
	}
}
