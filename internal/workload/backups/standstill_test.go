package backups

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mothership/internal/backup"
	"mothership/internal/cli/progress"
	"mothership/internal/engine"
	"mothership/internal/files/mirror"
	"mothership/internal/site"
	"mothership/internal/workload/copier"
	"mothership/internal/workload/history"
	"mothership/internal/workload/runner"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// A freezer is a runtime with one container, and notes how long that was frozen.
type freezer struct {
	runner.Runtime
	since  time.Time
	frozen time.Duration
}

func (f *freezer) Running(context.Context) ([]runner.Container, error) {
	return []runner.Container{{ID: "1", Name: "db"}}, nil
}

func (f *freezer) Freeze(context.Context, string) error {
	f.since = time.Now()
	return nil
}

func (f *freezer) EndLease(context.Context) error {
	f.frozen = time.Since(f.since)
	return nil
}

// slowCopier takes some time for the last changes. Like a process that waits for a disk, it cannot be ended meanwhile.
func slowCopier(t *testing.T, settling time.Duration) *copier.Session {
	t.Helper()
	session, err := copier.NewSession(progress.New(io.Discard), func(stdin io.Reader, stdout, _ io.Writer) (<-chan error, error) {
		ended := make(chan error)
		go func() {
			defer close(ended)
			var request struct{ Action string }
			for requests := json.NewDecoder(stdin); requests.Decode(&request) == nil; {
				if request.Action == "settle" {
					time.Sleep(settling)
				}
				_, _ = io.WriteString(stdout, `{"Done": true}`)
			}
		}()
		return ended, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session
}

func captureOn(t *testing.T, runtime runner.Runtime, session *copier.Session, bytes int64) *capture {
	t.Helper()
	journal, err := history.Read(site.Root{Dir: t.TempDir()}, "shop")
	if err != nil {
		t.Fatal(err)
	}
	spec := json.RawMessage(`{"dataVolume": "data"}`)
	record := &store.Record{Graph: engine.Graph{Nodes: []engine.Node{{Kind: topology.KindContainer, Name: "db", Spec: spec}}}}
	place := history.Place{Source: "data"}
	w := &work{
		Topology: &runner.Topology{State: &store.State{Record: record, Journal: journal}, Runtime: runtime},
		reply:    new(backup.RuntimeReply), copier: session, mounts: map[string]copier.Mount{"data": {Place: place}},
	}
	return &capture{work: w, places: []backup.Place{{Place: place}}, sizes: map[string]mirror.Size{"data": {Bytes: bytes}}}
}

func TestAnAppGoesOnWhenItsCopyHangs(t *testing.T) {
	for name, c := range map[string]struct {
		bytes            int64
		settling, frozen time.Duration
		failure          string
	}{
		"a quick copy":              {1e6, time.Second, time.Second, ""},
		"a slow copy of much data":  {200e9, 3 * time.Hour, 3 * time.Hour, ""},
		"a disk that hangs all day": {2e9, 24 * time.Hour, 62 * time.Minute, "stood still for 62 minutes"},
	} {
		synctest.Test(t, func(t *testing.T) {
			runtime := new(freezer)
			err := captureOn(t, runtime, slowCopier(t, c.settling), c.bytes).take(t.Context())
			if runtime.frozen != c.frozen {
				t.Errorf("%s: frozen for %s", name, runtime.frozen)
			}
			if (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}
