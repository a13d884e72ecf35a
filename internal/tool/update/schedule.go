package update

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"mothership/internal/backup"
	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/tool/update/privilege"
	"mothership/internal/tool/update/schedule"
)

func scheduleCommand() *cli.Command {
	return &cli.Command{
		Name: "schedule", Summary: "Render the systemd timer from updateSchedule in site.json",
		Example: "update-tappaas schedule\nsudo update-tappaas schedule --apply",
		Flags: []cli.Flag{
			cli.Bool("apply", "install the timer in the running systemd"),
			cli.String("unit-dir", "write the timer into `DIR`, and leave systemd alone"),
		},
		Run: runSchedule,
	}
}

type timer struct {
	OnCalendar string `json:"onCalendar"`
	Unit       string `json:"unit"`
	// Changed is there if the timer was written.
	Changed *bool `json:"changed,omitempty"`
}

func (t timer) Text(w io.Writer) {
	switch {
	case t.Unit == "":
		fmt.Fprintln(w, "no timer: no update is scheduled")
	case t.Changed == nil:
		fmt.Fprint(w, t.Unit)
	case *t.Changed:
		fmt.Fprintf(w, "%s is set to OnCalendar=%s\n", schedule.Timer, t.OnCalendar)
	default:
		fmt.Fprintf(w, "%s is unchanged at OnCalendar=%s\n", schedule.Timer, t.OnCalendar)
	}
}

// runSchedule goes round until site.json stands still, since systemd does not watch the file while this runs.
func runSchedule(ctx context.Context, call *cli.Call) error {
	if call.Bool("apply") {
		if err := privilege.Lower(call.Env.Config.Dir); err != nil {
			return err
		}
	}
	for path := call.Env.Config.Path(site.SiteFile); ; {
		before, _ := files.Read(path) // renderSchedule reports a file that cannot be read
		err := renderSchedule(ctx, call)
		if after, _ := files.Read(path); bytes.Equal(before, after) {
			return err
		}
	}
}

func renderSchedule(ctx context.Context, call *cli.Call) error {
	s, err := call.Env.Config.Site()
	if errors.Is(err, site.ErrNoSite) && call.Bool("apply") {
		return call.Printf("There is no site yet, so no update is scheduled. As user tappaas, run 'mothership init', which writes %s. The timer then follows.",
			call.Env.Config.Path(site.SiteFile))
	}
	if s.Doc == nil { // a fault elsewhere in the file must not stop the runs that would report it
		return err
	}
	defer func() { // after the update's timer, which a fault here must not cost
		if err := scheduleBackups(ctx, call, s); err != nil {
			call.Env.Log.Warnf("no backup is scheduled: %s", err)
		}
	}()
	planned, found := site.ParseSchedule(call.Env.Config.Path(site.SiteFile), s.Doc)
	if err := found.Err(); err != nil {
		return err
	}
	for _, warning := range found {
		call.Env.Log.Infof("%s", warning)
	}
	result := timer{OnCalendar: planned.OnCalendar()}
	switch result.Unit, err = schedule.Render(planned, time.Now()); {
	case err != nil:
	case call.IsSet("unit-dir"):
		result.Changed = new(bool)
		*result.Changed, err = schedule.Write(call.String("unit-dir"), schedule.Timer, result.Unit)
	case call.Bool("apply"):
		defer privilege.Raise()()
		result.Changed = new(bool)
		*result.Changed, err = schedule.Apply(ctx, schedule.Timer, result.Unit)
	}
	if err != nil {
		return err
	}
	return call.Print(result)
}

// scheduleBackups sets the timer also for a site without backups, since setting them up does not change site.json.
func scheduleBackups(ctx context.Context, call *cli.Call, s site.Site) error {
	text, err := schedule.RenderBackup(backup.Clocks(call.Env.Config, s))
	switch {
	case err != nil:
	case call.IsSet("unit-dir"):
		_, err = schedule.Write(call.String("unit-dir"), schedule.BackupTimer, text)
	case call.Bool("apply"):
		defer privilege.Raise()()
		_, err = schedule.Apply(ctx, schedule.BackupTimer, text)
	}
	return err
}
