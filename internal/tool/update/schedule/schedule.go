// Package schedule turns the site's updateSchedule into a systemd timer.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	"github.com/coreos/go-systemd/v22/unit"

	"mothership/internal/files"
	"mothership/internal/site"
)

// Timer is the name of the unit that starts the run.
const Timer = "update-tappaas.timer"

// RuntimeDir holds the units that last until the next boot. It exists where systemd runs.
const RuntimeDir = "/run/systemd/system"

// yearsAhead is how far the timer knows the changes of the clocks. It is rendered again at every boot.
const yearsAhead = 10

// Render returns the timer's unit file, or "" if nothing is scheduled. now gives the year and the host's time zone.
func Render(s site.Schedule, now time.Time) (string, error) {
	if s.OnCalendar() == "" {
		return "", nil
	}
	options := []*unit.UnitOption{
		unit.NewUnitOption("Unit", "Description", "Scheduled update of the site, from updateSchedule in site.json"),
		unit.NewUnitOption("Timer", "OnCalendar", s.OnCalendar()),
	}
	// systemd skips a day that does not have the hour, so each such day gets a time of its own.
	newYear := time.Date(now.Year(), time.January, 1, 0, 0, 0, 0, now.Location())
	for _, at := range s.Shifted(newYear, newYear.AddDate(yearsAhead, 0, 0)) {
		options = append(options, unit.NewUnitOption("Timer", "OnCalendar", at.Format(time.DateTime)))
	}
	text, err := io.ReadAll(unit.Serialize(append(options,
		unit.NewUnitOption("Timer", "AccuracySec", "1s"),
		// A missed run is not made up for at boot, when people are likely to be at work.
		unit.NewUnitOption("Timer", "Persistent", "false"),
		unit.NewUnitOption("Timer", "Unit", "update-tappaas.service"),
	)))
	return string(text), err
}

// Write puts the timer in dir, or removes it if text is "". It reports whether that changed anything.
func Write(dir, name, text string) (changed bool, err error) {
	if changed, err = differs(dir, name, text); !changed {
		return false, err
	}
	if text == "" {
		return true, files.Remove(filepath.Join(dir, name))
	}
	return true, files.Write(filepath.Join(dir, name), []byte(text), files.Public)
}

func differs(dir, name, text string) (bool, error) {
	current, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return string(current) != text, nil
}

// Apply makes the running systemd follow the timer. An unchanged timer causes no reload.
// A changed one is stopped first: on a reload alone, a timer that moved to an hour already past fires at once.
func Apply(ctx context.Context, name, text string) (changed bool, err error) {
	if !files.Exists(RuntimeDir) {
		return false, errors.New("systemd does not run here: start 'update-tappaas run' from cron, or write the timer with --unit-dir")
	}
	systemd, err := dbus.NewWithContext(ctx)
	if err != nil {
		return false, fmt.Errorf("reach systemd: %w", err)
	}
	defer systemd.Close()
	if changed, err = differs(RuntimeDir, name, text); changed {
		if files.Exists(filepath.Join(RuntimeDir, name)) {
			err = await(ctx, name, "stop", systemd.StopUnitContext)
		}
		if err == nil {
			_, err = Write(RuntimeDir, name, text)
		}
		if err == nil {
			err = systemd.ReloadContext(ctx)
		}
	}
	if err != nil || text == "" {
		return changed, err
	}
	return changed, await(ctx, name, "start", systemd.StartUnitContext)
}

func await(ctx context.Context, name, verb string, queue func(context.Context, string, string, chan<- string) (int, error)) error {
	done := make(chan string, 1)
	if _, err := queue(ctx, name, "replace", done); err != nil {
		return fmt.Errorf("%s %s: %w", verb, name, err)
	}
	select {
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("%s %s: %s", verb, name, result)
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
