package trial

import (
	"testing"

	"mothership/internal/backup"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
)

func TestATrialLooksInItsCopyForNothingThatIsLeftOut(t *testing.T) {
	copied := trial{Trial: runner.Trial{
		StoreFolder: "/store",
		Places:      []backup.Place{{Place: history.Place{Source: "/srv/app"}}},
		LeftOut:     []history.Place{{Source: "/srv/app/link/cache"}, {Source: "/srv"}},
	}}
	if left, kept := copied.copyOf("/srv/app/link/cache"), copied.copyOf("/srv/app/photos"); left != "" || kept == "" {
		t.Errorf("left out: %q, kept: %q", left, kept)
	}
}
