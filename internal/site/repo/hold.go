package repo

import (
	"fmt"
	"time"

	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
)

// A Hold keeps a repository from being pulled for a while.
type Hold struct {
	Repository string `json:"repository"`
	Reason     string `json:"reason"`
	By         string `json:"by"`
	Since      string `json:"since"`
	Until      string `json:"until"`
	UntilEpoch int64  `json:"untilEpoch"`
}

func holdFile(root site.Root, name string) string { return root.Path(".repo-hold", name+".json") }

// ReadHold returns a repository's hold, expired or not, or nil. An unreadable one is an error.
func ReadHold(root site.Root, name string) (*Hold, error) {
	path := holdFile(root, name)
	if !files.Exists(path) {
		return nil, nil //nolint:nilnil // no hold
	}
	doc, err := jsondoc.Read(path)
	if err != nil {
		return nil, err
	}
	hold := &Hold{name, doc.String("reason"), doc.String("by"), doc.String("since"), doc.String("until"), int64(doc.Int("untilEpoch", 0))}
	if hold.UntilEpoch == 0 {
		return nil, fmt.Errorf("%s: untilEpoch: is missing", path)
	}
	return hold, nil
}

// Active reports whether there is a hold that has not expired.
func (h *Hold) Active(now time.Time) bool { return h != nil && now.Unix() < h.UntilEpoch }

func (h *Hold) String() string { return fmt.Sprintf("held until %s: %s", h.Until, h.Reason) }

// PlaceHold records a hold. site.ParseUntil reads until.
func PlaceHold(root site.Root, name, reason, by, until string, now time.Time) (*Hold, error) {
	end, err := site.ParseUntil(until, now)
	if err != nil {
		return nil, err
	}
	hold := &Hold{name, reason, by, now.Format(time.RFC3339), end.Format(time.RFC3339), end.Unix()}
	return hold, files.WriteJSON(holdFile(root, name), hold, files.Public)
}

// ReleaseHold removes a hold, if there is one.
func ReleaseHold(root site.Root, name string) error { return files.Remove(holdFile(root, name)) }
