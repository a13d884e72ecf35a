package backup

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"mothership/internal/files"
	"mothership/internal/site"
)

func TestRetentionKeepsTheLastGoodAndTheProvenBackup(t *testing.T) {
	now := time.Date(2027, 6, 1, 1, 0, 0, 0, time.UTC)
	var list []Entry
	for age := 1000; age >= 300; age-- { // the backups stopped 300 days ago
		list = append(list, Entry{ID: fmt.Sprint(age), At: now.AddDate(0, 0, -age), Damaged: age == 300})
	}
	for retention, want := range map[string][2]int{"0d": {3, 3}, "7d": {10, 10}, "1y": {55, 68}, "soon": {70, 80}} {
		expired := Policy{Retention: retention}.Expired(list, "900", now)
		if kept := len(list) - len(expired); kept < want[0] || kept > want[1] {
			t.Errorf("%s keeps %d", retention, kept)
		}
		if slices.ContainsFunc(expired, func(e Entry) bool { return e.ID == "301" || e.ID == "900" }) {
			t.Errorf("%s removes the last good or the proven backup", retention)
		}
	}
}

func TestARehearsalDoesNotPassForTheSite(t *testing.T) {
	at := func(day int) time.Time { return time.Date(2027, 1, day, 0, 0, 0, 0, time.UTC) }
	c := Catalog{
		{Subject: SiteSubject, Machine: "old", At: at(1)},
		{Subject: SiteSubject, Machine: "new", At: at(3), Earlier: map[string]time.Time{"old": at(2)}},
	}
	if sites := c.Sites(); len(sites) != 1 || sites[0].Machine != "new" {
		t.Errorf("after a loss: %v", sites)
	}
	if sites := append(c, Entry{Subject: SiteSubject, Machine: "old", At: at(4)}).Sites(); len(sites) != 2 {
		t.Errorf("with the old machine alive: %v", sites)
	}
}

func TestAFileThatCannotBeReadExpiresNothing(t *testing.T) {
	now := time.Now()
	var list []Entry
	for months := 8 * 12; months >= 0; months -= 2 {
		list = append(list, Entry{ID: fmt.Sprint(months), At: now.AddDate(0, -months, 0)})
	}
	for broken, want := range map[string]bool{"other.json": true, "shop.json": false, "environments/home.json": false, "site.json": false} {
		root := site.Root{Dir: t.TempDir()}
		if err := files.Write(root.Path(broken), []byte(`{"backup": {"retention": "10y"`), files.Public); err != nil {
			t.Fatal(err)
		}
		policies := NewPolicies(root, site.Site{DefaultEnvironment: "home"})
		_, policies.SiteErr = root.SiteIfAny()
		policy := policies.Named("shop")
		if expired := policy.Expired(list, "", now); (len(expired) > 0) != want || policy.GoesTo(Offsite) == (broken == "site.json") {
			t.Errorf("with %s broken, %d expire, and off-site is %t", broken, len(expired), policy.GoesTo(Offsite))
		}
	}
}

func TestAClockThatJumpsAheadExpiresNothingMore(t *testing.T) {
	today := time.Date(2027, 6, 1, 1, 0, 0, 0, time.UTC)
	var list []Entry
	for age := 20; age >= 0; age-- {
		list = append(list, Entry{ID: fmt.Sprint(age), At: today.AddDate(0, 0, -age)})
	}
	future := today.AddDate(9, 0, 0)
	if expired := (Policy{Retention: "30d"}).Expired(append(list, Entry{ID: "future", At: future}), "", future); len(expired) > 0 {
		t.Errorf("%d backups have expired", len(expired))
	}
}
