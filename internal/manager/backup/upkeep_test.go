package backup

import (
	"fmt"
	"slices"
	"strings"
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
		for months := 8 * 12; months >= 0; months -= 2 {
			all = append(all, backup.Entry{ID: fmt.Sprint(name, " ", months), Subject: name, At: time.Now().AddDate(0, -months, 0)})
		}
	}
	ids, _ := emptySession(t).expired(&repository{all: all})
	isOfRemoved := func(id string) bool { return strings.HasPrefix(id, "removed") }
	if !slices.Contains(ids, "@site 96") || slices.ContainsFunc(ids, isOfRemoved) {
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
