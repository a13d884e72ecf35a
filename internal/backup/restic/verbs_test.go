package restic

import (
	"context"
	"io"
	"slices"
	"testing"

	"mothership/internal/engine"
)

func TestAPartialSnapshotGoesAlsoWhileAnotherBackupRuns(t *testing.T) {
	listed := false
	client := Client{Run: func(_ context.Context, args, _ []string, stdout, _ io.Writer) (int, error) {
		switch {
		case slices.Contains(args, "backup"):
			listed = true
			_, err := io.WriteString(stdout, `{"message_type": "summary", "snapshot_id": "partial"}`+"\n")
			return 3, err
		case slices.Contains(args, "forget") && !slices.Contains(args, "--retry-lock"):
			return 11, nil
		case slices.Contains(args, "forget") && slices.Contains(args, "partial"):
			listed = false
		}
		return 0, nil
	}}
	if summary, err := client.Backup(t.Context(), Backup{}); listed || summary.ID != "" || engine.FaultOf(err).Reason != Incomplete {
		t.Error(listed, summary, err)
	}
}
