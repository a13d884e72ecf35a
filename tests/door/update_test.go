package door

import (
	"strings"
	"testing"

	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/tests/harness"
)

// release publishes a version of the module shop, whose update.sh ends with a status.
func release(s *harness.Site, version, status string) {
	s.Write("remote/src/module-catalog.json", `{"applicationModules": [{"moduleName": "shop", "moduleJson": "shop/shop.json"}]}`)
	s.Write("remote/shop/shop.json", `{"version": "`+version+`", "dependsOn": []}`)
	s.Write("remote/shop/update.sh", "#!/bin/sh\nexit "+status+"\n")
	s.Publish("remote")
}

func siteWithShop(t *testing.T) *harness.Site {
	s := harness.NewSite(t, "")
	release(s, "1", "0")
	s.Run("mothership", "site", "repository", "add", s.Path("remote"), "--name", "apps")
	s.Run("mothership", "add", "shop")
	return s
}

func TestAnUpdateOfOneModuleTakesTheFixThatWasPublished(t *testing.T) {
	t.Parallel()
	s := siteWithShop(t)
	release(s, "2", "1")
	harness.Contains(t, s.Expect(1, "mothership", "update").Stdout, "rolled back")
	release(s, "3", "0")
	s.Run("mothership", "update", "shop", "--force")
	harness.Contains(t, s.Read("config/shop.json"), `"version": "3"`)

	release(s, "4", "0")
	s.Run("mothership", "update", "shop", "--no-git-pull")
	s.Run("mv", "remote", "away")
	harness.Contains(t, s.Expect(1, "mothership", "update", "shop").Stderr, "was not updated, because the pull failed")
	harness.Contains(t, s.Read("config/shop.json"), `"version": "3"`)
	harness.Contains(t, s.Expect(1, "mothership", "update", "shpo").Stderr, `did you mean "shop"?`)
	harness.Contains(t, s.Expect(64, "mothership", "update", "--adopt").Stderr, "mothership update MODULE --adopt")
}

func TestTheRemedyOfAFailedPullWorks(t *testing.T) {
	for name, damage := range map[string]string{
		"renamed branch":    "git -C remote branch -m trunk",
		"rewritten history": "git -C remote -c user.name=a -c user.email=a@example.org commit --amend -m other",
		"lost git folder":   `rm -r "$(jq -r '.repositories[0].path' config/site.json)/.git"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := siteWithShop(t)
			s.Run("sh", "-ec", damage)
			s.Expect(1, "mothership", "update")
			last, err := runlog.Last(site.Root{Dir: s.Path("config")})
			harness.Must(t, err)
			next := last.Repositories[0].Next
			if !strings.HasPrefix(next, "mothership site repository ") {
				t.Fatalf("the remedy is %q, for: %s", next, last.Repositories[0].Reason)
			}
			s.Run("sh", "-c", next)
			s.Run("mothership", "update")
		})
	}
}
