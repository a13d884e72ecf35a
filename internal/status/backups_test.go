package status

import (
	"errors"
	"testing"
	"time"

	"mothership/internal/backup"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/problem"
	"mothership/internal/workload/topology"
)

func TestAFailedBackupShowsAlsoWithoutAJournal(t *testing.T) {
	root, state := site.Root{Dir: t.TempDir()}, new(backup.State)
	state.Subject("shop").Failures[backup.Main] = backup.Failed(errors.New("it is empty"))
	setup := backup.Setup{Repositories: map[backup.Role]backup.Repository{backup.Main: {Location: "/repo", Since: time.Now()}}}
	record := backup.Subject{Topology: "shop", Proven: true}
	if err := errors.Join(state.Save(root), setup.Save(root), files.WriteJSON(topology.RecordFile(root, "shop"), record, files.Private)); err != nil {
		t.Fatal(err)
	}
	s := &survey{env: local.Env{Config: root}, now: time.Now(), keys: map[string]bool{}}
	if s.checkBackups(t.Context(), nil); len(s.Problems) != 1 || s.Problems[0].Kind != problem.BackupFailed {
		t.Errorf("%+v", s.Problems)
	}
}
