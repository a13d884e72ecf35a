package main

import "fmt"

type section struct {
	Key     string `json:"key"`
	State   string `json:"state"`
	Summary string `json:"summary"`
}

// setupStatus is what the portal's checklist shows. The whole is as good as its worst required section, here the monitor.
func setupStatus(s settings, last beat) any {
	monitor := section{"monitor", "ready", "The last call succeeded."}
	switch {
	case s.URL == "":
		monitor = section{"monitor", "needs-setup", "No monitor is configured yet."}
	case last.Revision != s.Revision:
		monitor = section{"monitor", "needs-setup", "Waiting for the first call."}
	case last.Failure != "":
		monitor = section{"monitor", "degraded", "The last call failed: " + last.Failure}
	}
	return map[string]any{"state": monitor.State, "sections": []section{monitor, {"schedule", "ready", fmt.Sprintf("Every %d seconds.", s.Seconds)}}}
}
