package history

// A Lease lists the containers that a backup has frozen, or Stopped, by id and in the order of their start.
// It is on record before the first of them stands still.
type Lease struct {
	Containers []string `json:"containers"`
	Stopped    bool     `json:"stopped,omitempty"`
}

// The ids of the copies that backups keep in a topology's store.
const (
	// StandingCopy is what a backup is read from. It stays, so that the next takes only what has changed. No journal lists it.
	StandingCopy = "backup"
	// RestoreCopy is a backup on its way back. It is a copy like any other, until the rollback to it has ended.
	RestoreCopy = "restore"
	// TrialCopy is what a trial copy runs on.
	TrialCopy = "trial"
)

// StoreLock names the lock of a topology's store. It is taken after the topology's own, and may be held for longer.
func StoreLock(name string) string { return "store-" + name }
