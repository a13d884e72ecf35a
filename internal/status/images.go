package status

import (
	"mothership/internal/workload/history"
	"mothership/internal/workload/newer"
	"mothership/internal/workload/topology"
)

// checkImages gives one advice for each topology with newer images.
func (s *survey) checkImages(journals []*history.Journal) {
	known := newer.Read(s.env.Config)
	for _, j := range journals {
		if outdated := known.Outdated(j); len(outdated) > 0 {
			s.Images = append(s.Images, outdated...)
			s.add(outdated.Advice(j.CurrentGraph().Labels[topology.LabelFile]))
		}
	}
}
