package site

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
)

// Frequency says how often the update runs.
type Frequency string

// The frequencies. A monthly run is on the first such weekday of the month.
const (
	Never   Frequency = "none"
	Daily   Frequency = "daily"
	Weekly  Frequency = "weekly"
	Monthly Frequency = "monthly"
)

// A Schedule says when the update runs, in the host's time zone.
type Schedule struct {
	Frequency Frequency
	Weekday   time.Weekday
	Hour      int
}

// ParseSchedule reads updateSchedule from the site.json at path, as an object or as the older triple.
func ParseSchedule(path string, doc *jsondoc.Object) (Schedule, finding.List) {
	const field = "updateSchedule"
	var found finding.List
	schedule := Schedule{Frequency: Daily, Hour: 2}
	fields := doc.Object(field)
	switch value := doc.Get(field).(type) {
	case nil, *jsondoc.Object:
	case []any:
		fields = ScheduleOfTriple(value)
		if fields == nil && len(value) > 0 {
			found.Warnf(path, field, "has fewer than three entries, so updates run daily at 02:00")
		}
	default:
		found.Errorf(path, field, `must look like {"frequency": "daily", "hour": 2}`)
	}
	word := func(key string) string {
		text, ok := jsondoc.Scalar(fields.Get(key))
		if !ok && fields.Get(key) != nil {
			found.Errorf(path, field+"."+key, "must be a single value")
		}
		return strings.ToLower(strings.TrimSpace(text))
	}

	if text := word("hour"); text != "" {
		if schedule.Hour = fields.Int("hour", -1); schedule.Hour < 0 || schedule.Hour > 23 {
			found.Errorf(path, field+".hour", "%q is not an hour from 0 to 23", text)
		}
	}
	schedule.Frequency = cmp.Or(Frequency(word("frequency")), Daily)
	weekday := word("weekday")
	switch schedule.Frequency {
	case Daily, Never:
		if weekday != "" {
			found.Warnf(path, field+".weekday", "has no effect when the frequency is %s", schedule.Frequency)
		}
	case Weekly, Monthly:
		var ok bool
		if schedule.Weekday, ok = parseWeekday(weekday); weekday == "" {
			found.Warnf(path, field+".weekday", "is missing, so no %s update will run", schedule.Frequency)
			schedule.Frequency = Never
		} else if !ok {
			found.Errorf(path, field+".weekday", "%q is not a weekday such as \"Tuesday\"", weekday)
		}
	default:
		found.Errorf(path, field+".frequency", "%q is not daily, weekly, monthly or none", schedule.Frequency)
	}
	return schedule, found
}

func parseWeekday(text string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if name := strings.ToLower(day.String()); text == name || text == name[:3] {
			return day, true
		}
	}
	return 0, false
}

// OnCalendar is the schedule as a systemd calendar expression, or "" if nothing is scheduled.
func (s Schedule) OnCalendar() string {
	day := s.Weekday.String()[:3]
	date, ok := map[Frequency]string{Daily: "*-*-*", Weekly: day + " *-*-*", Monthly: day + " *-*-01..07"}[s.Frequency]
	if !ok {
		return ""
	}
	return fmt.Sprintf("%s %02d:00:00", date, s.Hour)
}

// Next is the first run after t, or the zero time if nothing is scheduled.
func (s Schedule) Next(t time.Time) time.Time {
	if s.OnCalendar() == "" {
		return time.Time{}
	}
	for days := 0; ; days++ {
		wall := time.Date(t.Year(), t.Month(), t.Day()+days, s.Hour, 0, 0, 0, time.UTC)
		rightDay := s.Frequency == Daily || wall.Weekday() == s.Weekday && (s.Frequency == Weekly || wall.Day() <= 7)
		if !rightDay {
			continue
		}
		if at := firstAt(wall, t.Location()); at.After(t) {
			return at
		}
	}
}

// firstAt is the first moment at which the clocks of a zone show the time that wall has in UTC, or have jumped over it.
// time.Date leaves open which moment it picks for a time that is skipped or repeated.
func firstAt(wall time.Time, zone *time.Location) time.Time {
	const largestJump, step = 3 * time.Hour, 15 * time.Minute
	at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), 0, 0, 0, zone).Add(-largestJump)
	for {
		_, offset := at.Zone()
		if !at.Add(time.Duration(offset) * time.Second).Before(wall) {
			return at
		}
		at = at.Add(step)
	}
}

// Shifted lists the runs between two times that begin late, because a change of the clocks skips the schedule's hour.
func (s Schedule) Shifted(from, to time.Time) (runs []time.Time) {
	for at := s.Next(from); !at.IsZero() && at.Before(to); at = s.Next(at) {
		if at.Hour() != s.Hour || at.Minute() != 0 {
			runs = append(runs, at)
		}
	}
	return runs
}

// window is how long after its hour a scheduled run may still begin.
const window = 2 * time.Hour

// Due reports whether a scheduled run may begin at t.
func (s Schedule) Due(t time.Time) bool {
	next := s.Next(t.Add(-window))
	return !next.IsZero() && !next.After(t)
}
