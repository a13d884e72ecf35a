package topology

import (
	"cmp"

	"mothership/internal/engine"
)

// OptionNoBackup is the option of a mount whose data is left out of backups.
const OptionNoBackup = "nobackup"

// noBackupLabel starts the label of a graph that leaves a volume, or a path on the host, out of backups. See careLabel.
const noBackupLabel = "nobackup:"

// HasNoBackup reports whether a graph leaves a source out of backups.
func HasNoBackup(g engine.Graph, source string) bool { return g.Labels[noBackupLabel+source] != "" }

func (c *compiler) labelNoBackups(g engine.Graph) {
	for _, d := range c.drafts {
		for _, source := range d.noBackup {
			if !d.excluded {
				g.Labels[noBackupLabel+cmp.Or(source, d.name)] = "true"
			}
		}
	}
}
