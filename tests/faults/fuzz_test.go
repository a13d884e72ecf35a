package faults

import (
	"net/url"
	"path"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"mothership/internal/addon/manifest"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/tool/update/migrate"
	"mothership/tests/harness"
)

// A schedule that is accepted names a time that is soon, and at which a run is due.
func FuzzSchedule(f *testing.F) {
	for _, seed := range []string{`["weekly", "Tuesday", 2]`, `{"frequency": "MONTHLY", "weekday": "sun", "hour": "23"}`, `["daily", null, 24]`, `[[], {}, 1e9]`} {
		f.Add(seed, uint32(1_800_000_000))
	}
	zone, err := time.LoadLocation("Europe/Amsterdam")
	if err != nil {
		zone = time.UTC
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		value, err := jsondoc.ParseValue("site.json", []byte(text))
		if err != nil {
			return
		}
		schedule, found := site.ParseSchedule("site.json", jsondoc.New("updateSchedule", value))
		now := time.Unix(int64(seconds), 0).In(zone)
		next := schedule.Next(now)
		if found.Err() == nil && schedule.Frequency != site.Never && (!next.After(now) || next.After(now.AddDate(0, 0, 36)) || !schedule.Due(next)) {
			t.Errorf("%+v at %s: the next run is at %s", schedule, now, next)
		}
	})
}

// A ledger is refused by name, or can be added to without losing what it holds.
func FuzzLedger(f *testing.F) {
	for _, seed := range []string{"0003  2026-01-01T02:00:00+01:00  abc1234  applied\n", "\ufeff# note\r\n0003\r\n", "0003 a b pending", "3 applied", "# cut short", "\xff\xfe0\x00"} {
		f.Add(seed)
	}
	set, root := migrate.Of(fstest.MapFS{"0003-a.sh": {}, "0005-b.sh": {}}), site.Root{Dir: f.TempDir()}
	ledger := root.Path(site.MigrationsDir, "applied")
	f.Fuzz(func(t *testing.T, text string) {
		harness.Must(t, files.Write(ledger, []byte(text), files.Public))
		before, err := set.List(root)
		if err != nil {
			harness.Contains(t, err.Error(), ledger)
			return
		}
		_, err = set.Baseline(root)
		harness.Must(t, err)
		after, err := set.List(root)
		harness.Must(t, err)
		for i, m := range after {
			if m.Status == "pending" || before[i].Status != "pending" && m != before[i] {
				t.Errorf("%+v became %+v", before[i], m)
			}
		}
	})
}

// A target that is accepted stays within the addon's page, as a browser reads the link.
func FuzzManifestPath(f *testing.F) {
	for _, seed := range []string{"/settings?tab=1#top", "../other", "/%2e%2E/other", " //host", "a/.%2e", "..\u00a0", ".. ?", "\\host", "javascript:x", "/%252e%252e/"} {
		f.Add(seed)
	}
	const base = manifest.PagePrefix + "shop"
	f.Fuzz(func(t *testing.T, target string) {
		if manifest.CheckTarget(target) != nil {
			return
		}
		link, _, _ := strings.Cut(manifest.Link(base, target), "#")
		parsed, err := url.Parse(link)
		if err != nil || parsed.Host != "" || !strings.HasPrefix(path.Clean(parsed.Path)+"/", base+"/") {
			t.Errorf("%q leads to %q (%v)", target, link, err)
		}
	})
}
