package site

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// UntilUsage describes the flag --until, whose value ParseUntil reads.
const UntilUsage = "`WHEN` it ends: a span (12h, 3d, 2w), a date (2030-01-31), a time (18:00), or a date and a time"

// ShowTime is a moment as people read it: in the host's time zone, which it names.
func ShowTime(at time.Time) string { return at.Local().Format("2006-01-02 15:04 MST") }

// lastYear is the last year that JSON can hold as a time, in any zone.
const lastYear = 9998

// ParseUntil reads when something ends: a span, a date, a time of day, or a date and a time. The end must lie after now.
// A date means the start of that day, and a time of day its next occurrence. Without a zone, now's zone applies.
func ParseUntil(text string, now time.Time) (time.Time, error) {
	end, ok := parseSpan(strings.ToLower(strings.TrimSpace(text)), now)
	if !ok {
		end, ok = parseMoment(strings.ToUpper(strings.TrimSpace(text)), now)
	}
	switch {
	case !ok || end.Year() > lastYear:
		return time.Time{}, fmt.Errorf("%q is neither a span such as 12h, 3d or 2w, nor a date such as 2030-01-31, nor a time such as 18:00", text)
	case !end.After(now):
		return time.Time{}, fmt.Errorf("%q is not in the future: it means %s", text, ShowTime(end))
	}
	return end, nil
}

var calendarSpan = regexp.MustCompile(`^(-?\d{1,6}) ?(d|days?|w|weeks?)$`)

func parseSpan(text string, now time.Time) (time.Time, bool) {
	match := calendarSpan.FindStringSubmatch(text)
	if match == nil {
		span, err := time.ParseDuration(text)
		return now.Add(span), err == nil
	}
	days, err := strconv.Atoi(match[1])
	if strings.HasPrefix(match[2], "w") {
		days *= 7
	}
	return now.AddDate(0, 0, days), err == nil
}

func parseMoment(text string, now time.Time) (time.Time, bool) {
	if clock, err := time.Parse("15:04", text); err == nil {
		at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
		if !at.After(now) {
			at = at.AddDate(0, 0, 1)
		}
		return at, true
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
