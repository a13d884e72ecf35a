package schedule

import (
	"io"

	"github.com/coreos/go-systemd/v22/unit"
)

// BackupTimer is the name of the unit that starts the backups.
const BackupTimer = "mothership-backup.timer"

// RenderBackup returns that timer's unit file, for some times of day as HH:MM. backup-manager decides what is due at each.
func RenderBackup(clocks []string) (string, error) {
	options := []*unit.UnitOption{unit.NewUnitOption("Unit", "Description", "Scheduled backups of the site, from backup in site.json")}
	for _, clock := range clocks {
		options = append(options, unit.NewUnitOption("Timer", "OnCalendar", "*-*-* "+clock+":00"))
	}
	// A backup restarts nothing, so one that was missed is made up for.
	text, err := io.ReadAll(unit.Serialize(append(options, unit.NewUnitOption("Timer", "Persistent", "true"))))
	return string(text), err
}
