package deep

import (
	"testing"

	"mothership/tests/harness"
)

// These are the docs' commands for a host that no other story runs word for word. tests/docs relies on them.
func TestCommandsOfTheDocs(t *testing.T) {
	m := boot(t)
	m.sh(`systemctl enable --now podman.socket
		update-tappaas schedule --apply`)
	harness.Contains(t, m.try("systemctl status update-tappaas-schedule").Stdout, "status=0/SUCCESS")
}
