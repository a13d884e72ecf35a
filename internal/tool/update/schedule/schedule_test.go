package schedule

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"mothership/internal/site"
)

// clockChanges has the day before each change, and the moment of the run on the night of that change.
var clockChanges = []struct{ zone, before, run string }{
	{"Europe/Amsterdam", "2027-03-27", "2027-03-28T03:00:00+02:00"},
	{"Europe/Amsterdam", "2027-10-30", "2027-10-31T02:00:00+02:00"},
	{"America/New_York", "2027-03-13", "2027-03-14T03:00:00-04:00"},
	{"America/New_York", "2027-11-06", "2027-11-07T02:00:00-05:00"},
	{"Australia/Lord_Howe", "2027-10-02", "2027-10-03T02:30:00+11:00"},
	{"UTC", "2027-03-27", "2027-03-28T02:00:00Z"},
}

func TestTheNightOfAClockChangeHasOneRun(t *testing.T) {
	daily := site.Schedule{Frequency: site.Daily, Hour: 2}
	for _, c := range clockChanges {
		t.Run(c.zone+" "+c.before, func(t *testing.T) {
			zone, _ := time.LoadLocation(c.zone)
			noon, _ := time.ParseInLocation(time.DateTime, c.before+" 12:00:00", zone)
			run := daily.Next(noon)
			if run.Format(time.RFC3339) != c.run || !daily.Due(run.Add(time.Second)) {
				t.Fatalf("the run is at %s, and due: %t; want %s", run, daily.Due(run.Add(time.Second)), c.run)
			}
			text, err := Render(daily, noon)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := firings(t, text, noon), []string{run.UTC().Format(time.DateTime)}; !slices.Equal(got, want) {
				t.Errorf("systemd fires at %q, want %q, by:\n%s", got, want, text)
			}
		})
	}
}

// firings asks systemd when a timer fires in the day after a time, in UTC.
func firings(t *testing.T, timer string, after time.Time) (times []string) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	args := []string{"calendar", "--iterations=3", "--base-time=" + after.Format(time.DateTime)}
	for _, match := range regexp.MustCompile(`OnCalendar=(.*)`).FindAllStringSubmatch(timer, -1) {
		args = append(args, match[1])
	}
	cmd := exec.Command("systemd-analyze", args...)
	cmd.Env = append(os.Environ(), "TZ="+after.Location().String())
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatal(err, string(out))
	}
	end := after.Add(24 * time.Hour).UTC().Format(time.DateTime)
	for _, at := range regexp.MustCompile(`[\d-]{10} [\d:]{8} UTC`).FindAllString(string(out), -1) {
		if at < end {
			times = append(times, strings.TrimSuffix(at, " UTC"))
		}
	}
	return times
}
