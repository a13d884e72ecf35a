package backup

import (
	"fmt"
	"os"

	"mothership/internal/backup"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/workload/history"
	"mothership/internal/workload/topology"
)

// archivedLines names the archived modules that have a backup. A recovery starts none of them, and leaves their data in the repository.
func (r *recovery) archivedLines() (lines []line) {
	modules, _, _ := module.List(r.env.Config) // the status reports those that cannot be read
	catalog := r.repository.all.OfSite(r.latest.Machine, r.latest.Earlier)
	for _, m := range modules {
		if latest := backup.Latest(catalog.Of(m.Name)); latest != nil && m.Archived() {
			way := problem.Command("add", m.Name, "--start-empty") + " && " + problem.Command("restore", m.Name, "--at", latest.Short())
			text := fmt.Sprintf("is archived, so its data of %s is NOT on this machine. To get it back: %s", history.Time(latest.At), way)
			lines = append(lines, line{Subject: m.Name, Text: text})
		}
	}
	return lines
}

// dropJournals forgets the generations and copies of the lost machine. Of a removed topology it keeps which volumes held data,
// so that none of those starts empty unasked.
func dropJournals(root site.Root) error {
	journals, _ := history.All(root) // one that cannot be read goes too
	for _, on := range topology.Runtimes {
		if err := os.RemoveAll(history.Folder(on, root)); err != nil {
			return err
		}
	}
	for _, old := range journals {
		if old.Removed == nil {
			continue
		}
		j, err := history.Read(root, old.Name)
		if err != nil {
			return err
		}
		j.Module, j.Removed = old.Module, old.Removed
		if err := j.Save(); err != nil {
			return err
		}
	}
	return nil
}
