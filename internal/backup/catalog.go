package backup

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"mothership/internal/backup/restic"
)

// The subjects that are no module and no topology. No name of those starts with "@".
const (
	SiteSubject  = "@site"
	ImageSubject = "@image"
)

// An Entry is one backup of one subject, as the tags of its snapshot describe it.
type Entry struct {
	ID         string    `json:"id"`
	At         time.Time `json:"at"`
	Generation int       `json:"generation,omitempty"`
	Version    string    `json:"version,omitempty"`
	Bytes      int64     `json:"bytes"`
	Machine    string    `json:"machine"`
	// Damaged says that it has lost some of its content.
	Damaged bool `json:"damaged,omitempty"`

	Subject string `json:"-"`
	// Root is the config root, in a backup of the site. Paths are all that it holds.
	Root  string   `json:"-"`
	Paths []string `json:"-"`
	// Images are those that lie in backups of their own. Earlier is Setup.Earlier, in a backup of the site.
	Images  []string             `json:"-"`
	Earlier map[string]time.Time `json:"-"`
}

// Short is the start of the id, as restic shows it.
func (e Entry) Short() string { return fmt.Sprintf("%.8s", e.ID) }

// Tags are the tags of the entry's snapshot.
func (e Entry) Tags() []string {
	tags := []string{"mothership:" + e.Subject}
	if e.Root != "" {
		tags = append(tags, "root:"+url.QueryEscape(e.Root))
	}
	if e.Generation > 0 {
		tags = append(tags, fmt.Sprint("generation:", e.Generation))
	}
	if e.Version != "" {
		tags = append(tags, "version:"+strings.NewReplacer(",", "_", `"`, "_").Replace(e.Version))
	}
	for _, id := range e.Images {
		tags = append(tags, "image:"+id)
	}
	for _, machine := range slices.Sorted(maps.Keys(e.Earlier)) {
		tags = append(tags, fmt.Sprintf("after:%s@%d", machine, e.Earlier[machine].UnixMilli()))
	}
	return tags
}

// A Catalog lists backups, oldest first.
type Catalog []Entry

// NewCatalog reads the snapshots that Mothership made, on any machine.
func NewCatalog(snapshots []restic.Snapshot) (c Catalog) {
	for _, s := range snapshots {
		e := Entry{ID: s.ID, At: s.Time, Bytes: s.Summary.Bytes, Machine: s.Hostname, Paths: s.Paths, Earlier: map[string]time.Time{}}
		for _, tag := range s.Tags {
			e.readTag(tag)
		}
		if e.Subject != "" {
			c = append(c, e)
		}
	}
	return c
}

func (e *Entry) readTag(tag string) {
	switch key, value, _ := strings.Cut(tag, ":"); key {
	case "mothership":
		e.Subject = value
	case "generation":
		e.Generation, _ = strconv.Atoi(value)
	case "root":
		e.Root, _ = url.QueryUnescape(value)
	case "version":
		e.Version = value
	case "image":
		e.Images = append(e.Images, value)
	case "after":
		machine, stamp, _ := strings.Cut(value, "@")
		milliseconds, _ := strconv.ParseInt(stamp, 10, 64)
		e.Earlier[machine] = time.UnixMilli(milliseconds)
	case restic.TagRepaired:
		e.Damaged = true
	}
}

func (c Catalog) where(keep func(Entry) bool) Catalog {
	return slices.DeleteFunc(slices.Clone(c), func(e Entry) bool { return !keep(e) })
}

// By keeps what one machine made.
func (c Catalog) By(machine string) Catalog {
	return c.where(func(e Entry) bool { return e.Machine == machine })
}

// OfSite keeps what a machine made, and what the machines before it made while the site was theirs.
func (c Catalog) OfSite(machine string, earlier map[string]time.Time) Catalog {
	return c.where(func(e Entry) bool { return e.Machine == machine || e.At.Before(earlier[e.Machine]) })
}

// Of keeps the backups of one subject.
func (c Catalog) Of(subject string) Catalog {
	return c.where(func(e Entry) bool { return e.Subject == subject })
}

// Subjects lists the modules and topologies that have a backup.
func (c Catalog) Subjects() (names []string) {
	for _, e := range c {
		if !strings.HasPrefix(e.Subject, "@") {
			names = append(names, e.Subject)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Images maps the id of each image that has a whole backup to that snapshot.
func (c Catalog) Images() map[string]string {
	snapshots := map[string]string{}
	for _, e := range c.Of(ImageSubject) {
		if !e.Damaged && len(e.Images) == 1 {
			snapshots[e.Images[0]] = e.ID
		}
	}
	return snapshots
}

// Latest returns the newest backup that is whole, or nil.
func Latest(list []Entry) *Entry {
	for i, e := range slices.Backward(list) {
		if !e.Damaged {
			return &list[i]
		}
	}
	return nil
}

// Find returns the backup whose id starts with some text, or with "" the latest.
func (c Catalog) Find(subject, id string) (Entry, error) {
	list := c.Of(subject)
	if len(list) == 0 {
		return Entry{}, fmt.Errorf("%s has no backup: see 'mothership backup list'", subject)
	}
	if latest := Latest(list); id == "" && latest != nil {
		return *latest, nil
	} else if id == "" {
		return Entry{}, fmt.Errorf("every backup of %s is damaged: take the files that are left with --at and --to", subject)
	}
	if list = list.where(func(e Entry) bool { return strings.HasPrefix(e.ID, strings.ToLower(id)) }); len(list) != 1 {
		return Entry{}, fmt.Errorf("%d backups of %s have an id that starts with %q: see 'mothership backup show %[2]s'", len(list), subject, id)
	}
	return list[0], nil
}

// Sites returns the latest backup of the config root of each machine, but for a machine that has made none since another took its site over.
func (c Catalog) Sites() (latest []Entry) {
	byMachine := map[string]Entry{}
	for _, e := range c.Of(SiteSubject) {
		if !e.Damaged {
			byMachine[e.Machine] = e
		}
	}
	all := slices.SortedFunc(maps.Values(byMachine), func(a, b Entry) int { return a.At.Compare(b.At) })
	for _, e := range all {
		if !slices.ContainsFunc(all, func(other Entry) bool { return e.At.Before(other.Earlier[e.Machine]) }) {
			latest = append(latest, e)
		}
	}
	return latest
}
