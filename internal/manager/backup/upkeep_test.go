package backup

import (
	"slices"
	"testing"
	"time"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/site"
	"mothership/internal/site/local"
)

func emptySession(t *testing.T) *session {
	s, err := newSession(local.Env{Config: site.Root{Dir: t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheBackupsOfARemovedModuleStay(t *testing.T) {
	var all backup.Catalog
	for _, name := range []string{"removed", backup.SiteSubject} {
		all = append(all, backup.Entry{ID: "old " + name, Subject: name, At: time.Now().AddDate(-8, 0, 0)}, backup.Entry{ID: name, Subject: name, At: time.Now()})
	}
	if ids, _ := emptySession(t).expired(&repository{all: all}); !slices.Equal(ids, []string{"old @site"}) {
		t.Error(ids)
	}
}

func TestOnlyAFaultOfTheRepositoryStopsARepair(t *testing.T) {
	for reason, stops := range map[string]bool{restic.Full: true, backup.DataMissing: false} {
		s := emptySession(t)
		s.state.Subject(backup.SiteSubject).Failures[backup.Main] = &backup.Failure{Reason: reason}
		if err := s.refusedWrite(); (err != nil) != stops {
			t.Errorf("%s: %v", reason, err)
		}
	}
}
