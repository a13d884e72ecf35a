package backup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/environments"
)

// A Policy is what site.json, an environment and a module say together. Its JSON is that of TAPPaaS's backup-manager.
type Policy struct {
	Module      string   `json:"module"`
	Environment string   `json:"environment"`
	Enabled     bool     `json:"enabled"`
	Retention   string   `json:"retention"`
	Residency   string   `json:"residency"`
	Schedule    string   `json:"schedule"`
	Target      *string  `json:"target"`
	Offsite     *string  `json:"offsite"`
	Exclude     []string `json:"exclude"`
	InPbsJob    bool     `json:"inPbsJob"`

	// clock is the time of day of the backup. mayLeave says that the off-site repository may hold the data.
	clock    string
	mayLeave bool
	// doubt is why a file that has a say in the policy cannot be read.
	doubt error
}

// GuestService is the dependency of a module whose guest Proxmox backs up.
const GuestService = "backup:vm"

// defaultClock is before the default update, and is an hour that no change of the clocks skips in most zones.
const defaultClock = "00:30"

// Policies resolves policies, and reads each environment once.
type Policies struct {
	root         site.Root
	site         site.Site
	environments map[string]*jsondoc.Object
	// unread has the error of each environment whose file cannot be read.
	unread map[string]error
	// SiteErr is why site.json cannot be read.
	SiteErr error
}

// NewPolicies returns those of a site.
func NewPolicies(root site.Root, s site.Site) Policies {
	return Policies{root: root, site: s, environments: map[string]*jsondoc.Object{}, unread: map[string]error{}}
}

// Of resolves a module's policy. A topology without a module, and the config root, pass a module that has only a name.
func (ps Policies) Of(m module.Module) Policy {
	name := cmp.Or(m.Environment(), ps.site.DefaultEnvironment)
	environment, known := ps.environments[name]
	if !known {
		var err error
		if environment, err = environments.Read(ps.root, name); files.Exists(ps.root.Path(environments.File(name))) { // a site need not have any
			ps.unread[name] = err
		}
		ps.environments[name] = environment
	}
	own, shared, whole := m.Fields.Object("backup"), environment.Object("backup"), ps.site.Doc.Object("backup")
	p := Policy{
		Module: m.Name, Environment: name, Enabled: own.Bool("enabled", m.Fields.Bool("backup", true)), Exclude: []string{},
		Retention: word(cmp.Or(own.String("retention"), shared.String("retention"), whole.String("defaultRetention"), "7y")),
		Schedule:  word(cmp.Or(own.String("schedule"), shared.String("schedule"), whole.String("defaultSchedule"), "daily")),
		Residency: word(cmp.Or(shared.String("residency"), environment.String("dataResidency"), "eu-only")),
		Target:    orNull(whole.String("target")), Offsite: orNull(whole.String("offsite")), InPbsJob: m.Requires(GuestService),
	}
	for _, item := range own.Array("exclude") {
		text, _ := jsondoc.Scalar(item)
		p.Exclude = append(p.Exclude, text)
	}
	p.doubt = cmp.Or(ps.SiteErr, ps.unread[name])
	p.mayLeave = p.Residency == "global" || ps.SiteErr == nil && word(whole.String("offsiteResidency")) != "global"
	clocks := []string{p.Schedule, word(whole.String("defaultSchedule")), defaultClock}
	p.clock = clocks[slices.IndexFunc(clocks, clockPattern.MatchString)]
	return p
}

func word(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

var (
	clockPattern  = regexp.MustCompile(`^([01][0-9]|2[0-3]):[0-5][0-9]$`)
	periodPattern = regexp.MustCompile(`^([0-9]{1,4})([dwmy])$`)
)

// Check finds the values that mean nothing. With such a schedule a backup is made daily, and with such a retention all are kept.
func (p Policy) Check(file string) (found finding.List) {
	if !clockPattern.MatchString(p.Schedule) && !slices.Contains([]string{"daily", "weekly", "monthly"}, p.Schedule) {
		found.Errorf(file, "backup.schedule", "%q is not daily, weekly, monthly or HH:MM", p.Schedule)
	}
	if !periodPattern.MatchString(p.Retention) {
		found.Errorf(file, "backup.retention", "%q is not a period such as 30d, 8w, 6m or 7y", p.Retention)
	}
	return found
}

// GoesTo reports whether the repository in a role may hold the data.
func (p Policy) GoesTo(role Role) bool { return p.Enabled && (role == Main || p.mayLeave) }

// Doubt is why the policy may not be the owner's, or nil. With a doubt, no backup expires.
func (p Policy) Doubt() error { return p.doubt }

// Clock is the time of day of the backup, as HH:MM.
func (p Policy) Clock() string { return p.clock }

func (p Policy) days() int { return cmp.Or(map[string]int{"weekly": 7, "monthly": 30}[p.Schedule], 1) }

// Limit is the age from which a backup is overdue: its interval and one day more.
func (p Policy) Limit() time.Duration { return time.Duration(p.days()+1) * 24 * time.Hour }

// Due reports whether the schedule has asked for a backup since the last.
func (p Policy) Due(last, now time.Time) bool {
	clock, _ := time.Parse("15:04", p.clock) // it has matched its pattern
	slot := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
	if slot.After(now) {
		slot = slot.AddDate(0, 0, -1)
	}
	return last.Before(slot.AddDate(0, 0, 1-p.days())) || last.After(now)
}

// oldest is the time of the oldest backup that is kept at some time.
func (p Policy) oldest(at time.Time) time.Time {
	found := periodPattern.FindStringSubmatch(p.Retention)
	if found == nil {
		return time.Time{}
	}
	count, _ := strconv.Atoi(found[1]) // it is digits
	switch found[2] {
	case "y":
		return at.AddDate(-count, 0, 0)
	case "m":
		return at.AddDate(0, -count, 0)
	case "w":
		count *= 7
	}
	return at.AddDate(0, 0, -count)
}

// Expired picks the backups of one subject that are no longer kept. The list is oldest first.
//
// Within the retention, all of two days stay, one a day for a month, one a week for half a year, and one a month after that.
// Ages count from the newest backup, so backups that have stopped lose none. The newest whole one and the last proven one always stay.
func (p Policy) Expired(list []Entry, proven string, now time.Time) (expired []Entry) {
	newest := Latest(list)
	if newest == nil || p.doubt != nil {
		return nil
	}
	from := slices.MinFunc([]time.Time{newest.At, now}, time.Time.Compare)
	taken := map[string]bool{}
	newer := from
	for _, entry := range slices.Backward(list) {
		if gap := newer.Sub(entry.At); gap > longestGap {
			from = from.Add(-gap)
		}
		newer = entry.At
		period := periodOf(entry.At.UTC(), from)
		keep := !entry.At.Before(p.oldest(from)) && !taken[period]
		if !keep && entry.ID != newest.ID && entry.ID != proven {
			expired = append(expired, entry)
		}
		taken[period] = taken[period] || !entry.Damaged
	}
	return expired
}

// longestGap is twice the longest time between two backups that are kept. A longer gap is a clock that has jumped,
// or a time without backups, and does not make the backups before it older.
const longestGap = 125 * 24 * time.Hour

// periodOf names the stretch of time of which one backup is kept.
func periodOf(at, from time.Time) string {
	const day = 24 * time.Hour
	switch age := from.Sub(at); {
	case age < 2*day:
		return at.Format(time.RFC3339Nano)
	case age < 31*day:
		return at.Format(time.DateOnly)
	case age < 183*day:
		return fmt.Sprint(at.ISOWeek())
	}
	return at.Format("2006-01")
}

// Clocks lists the times of day at which some backup of the site is made.
func Clocks(root site.Root, s site.Site) []string {
	policies := NewPolicies(root, s)
	modules, _, _ := module.List(root) // the status reports those that cannot be read
	var clocks []string
	for _, m := range append(modules, module.Module{}) {
		clocks = append(clocks, policies.Of(m).clock)
	}
	return slices.Compact(slices.Sorted(slices.Values(clocks)))
}
