package topology

import (
	"errors"
	"slices"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// DefaultJobTimeout is how long a job may run if it names no timeout.
const DefaultJobTimeout = time.Hour

// A Job is what makes a container run to its end, in place of serving.
type Job struct {
	Timeout time.Duration `json:"timeout"`
	// Schedule is a line of cron. With one, the watcher runs the job, and no apply does.
	Schedule string `json:"schedule,omitempty"`
}

// IsScheduled reports whether the container is a job that the watcher runs.
func (c *Container) IsScheduled() bool { return c.Job != nil && c.Job.Schedule != "" }

// Next returns the first time after the given one at which a scheduled job is due, in the time zone of that time.
func (j Job) Next(after time.Time) (time.Time, error) {
	schedule, err := cron.ParseStandard(j.Schedule)
	if err != nil {
		return time.Time{}, err
	}
	next := schedule.Next(after)
	if next.IsZero() {
		return next, errors.New("that day never comes")
	}
	if following := schedule.Next(next); isRepeated(schedule, next) && following.Sub(next) > time.Hour {
		return following, nil // only a job that runs at least hourly runs in both of these hours
	}
	return next, nil
}

// isRepeated reports whether the clock showed the same time an hour before, as when summer time ends, and the job was due then.
func isRepeated(schedule cron.Schedule, at time.Time) bool {
	earlier := at.Add(-time.Hour)
	return earlier.Hour() == at.Hour() && schedule.Next(earlier.Add(-time.Second)).Equal(earlier)
}

var _ = declare("container:job", KindContainer, "A container that runs to its end: before its dependants start, or on a schedule.",
	func() *Container { return &Container{Job: &Job{Timeout: DefaultJobTimeout}} },
	append(slices.DeleteFunc(containerFields("image*"), func(f field[Container]) bool { return f.key == "health" || f.key == "route" }),
		field[Container]{"timeout", "How long it may run before it is stopped and counts as failed (default: 1h).", textSchema, readJobTimeout},
		field[Container]{"schedule", "When the watcher runs it: five fields of cron, such as \"30 4 * * *\", or @daily, or @every 10m.",
			textSchema, readSchedule},
	)...)

func readJobTimeout(_ *draft, s *Container, v value) {
	s.Job.Timeout = v.duration()
	if s.Job.Timeout == 0 {
		v.errorf("must be longer than 0")
	}
}

func readSchedule(_ *draft, s *Container, v value) {
	s.Job.Schedule = strings.Join(strings.Fields(v.text()), " ")
	if _, err := s.Job.Next(time.Now()); err != nil {
		v.errorf("%q is not a schedule such as \"30 4 * * *\" (minute, hour, day, month, weekday): %s", v.text(), err)
	}
}
