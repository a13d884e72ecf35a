package faults

import (
	"fmt"
	"strings"
	"testing"

	"mothership/tests/harness"
)

const result = "config/last-update-result.json"

// upstream publishes a provider, a consumer and a third module, and installs some.
// What their scripts make lies in served/.
func upstream(s *harness.Site, install ...string) {
	var catalog []string
	for name, fields := range map[string]string{"db": `, "provides": ["sql", "cache"]`, "shop": `, "colour": "red", "dependsOn": ["db:cache"]`, "blog": `, "dependsOn": ["db:cache"]`} {
		s.Write(fmt.Sprintf("upstream/%s/%[1]s.json", name), `{"version": "1"`+fields+"}\n")
		s.Write("upstream/"+name+"/install.sh", "#!/bin/sh\necho installing\ncp \"$1.json\" \"$WORK/served/$1\"\n")
		catalog = append(catalog, fmt.Sprintf(`{"moduleName": %q, "moduleJson": "%[1]s/%[1]s.json"}`, name))
	}
	for _, service := range []string{"sql", "cache"} {
		s.Write("upstream/db/services/"+service+"/install-service.sh", "#!/bin/sh\necho set up\n: >\"$WORK/served/$1."+service+"\"\n")
		s.Write("upstream/db/services/"+service+"/delete-service.sh", "#!/bin/sh\nrm -f \"$WORK/served/$1."+service+"\"\n")
	}
	s.Write("upstream/src/module-catalog.json", `{"applicationModules": [`+strings.Join(catalog, ",")+"]}")
	s.Write("served/.keep", "")
	s.Publish("upstream")
	s.Run("site-manager", "repository", "add", "file://"+s.Path("upstream"), "--name", "modules")
	for _, name := range install {
		s.Run("module-manager", "add", name)
	}
}

// night pulls, links, migrates, updates shop with a change of its services, and rolls blog back.
var night = story{
	prepare: func(s *harness.Site) {
		upstream(s, "db", "shop", "blog")
		editByHand(s, "config/site.json", `"updateSchedule": ["weekly", "Sunday", 3]`)
		s.Write("config/people/roles/admin.json", `{"name": "admin"}`)
		s.Write("config/shop.json", strings.NewReplacer("red", "mine", "moduleSource", "location").Replace(s.Read("config/shop.json")))
		s.Write("modules/notes.txt", "untracked")
		s.Write("upstream/shop/shop.json", `{"version": "2", "colour": "blue", "dependsOn": ["db:sql"]}`)
		s.Write("upstream/blog/blog.json", `{"version": "2", "dependsOn": ["db:sql"]}`)
		s.Write("upstream/blog/update.sh", "#!/bin/sh\nexit 1\n")
		s.Write("upstream/lib/shared.sh", "true\n")
		s.Publish("upstream")
	},
	command: []string{"update-tappaas", "run"},
	check: func(s *harness.Site, struck harness.Output, again []string) {
		begun := s.Read("config/.state/run.json") != ""
		if struck.Status == 0 {
			s.T.Error("a run with a bad release ended well")
		} else if struck.Status > 0 && !strings.Contains(s.Read("mail"), "FAILED") {
			s.T.Error("the run failed, and sent no notice")
		}
		s.Run("git", "-C", "modules", "status") // git itself can still read the checkout
		if s.Read("config/people/roles/admin.json")+s.Read("config/identities/roles/admin.json") == "" {
			s.T.Error("the people are gone")
		}
		editByHand(s, "config/shop.json", `"later": 1`)
		editByHand(s, "config/blog.json", `"later": 1`)

		s.T.Log(s.Expect(1, again[0], again[1:]...))
		holds(s, result, `.stage == null and [.modules[] | .module + " " + .action] == ["db updated", "blog rolled-back", "shop updated"]`)
		holds(s, "config/shop.json", `.version == "2" and .colour == "mine" and .later == 1 and .moduleSource`)
		holds(s, "config/blog.json", `.version == "1" and .later == 1`)
		holds(s, "config/site.json", `.updateSchedule.hour == 3`)
		s.Run("sh", "-exc", `test -e served/shop.sql; test ! -e served/shop.cache; cmp served/shop upstream/shop/shop.json
			test -e served/blog.cache; test ! -e served/blog.sql
			cmp config/shop.json.orig served/shop; grep '"1"' config/blog.json.orig; test -e home/bin/shared.sh
			test -s config/identities/roles/admin.json; test -s config/people/roles/admin.json
			test "$(git -C modules status --porcelain)" = '?? notes.txt'; git -C modules fsck`)
		if notices := strings.Count(s.Read("mail"), "FAILED on"); begun && notices < 2 {
			s.T.Errorf("two runs failed, and there are %d notices", notices)
		}
	},
}

// addition installs a module with two services. If it does not end well, the owner runs it again.
var addition = story{
	prepare: func(s *harness.Site) { upstream(s, "db") },
	command: []string{"module-manager", "add", "shop", "--colour", "mine", "--set", "dependsOn=db:cache,db:sql"},
	check: func(s *harness.Site, struck harness.Output, again []string) {
		want := `.colour == "mine"`
		if s.Read("config/shop.json") != "" {
			editByHand(s, "config/shop.json", `"later": 1`)
			want += " and .later == 1"
		} else if left := s.Run("ls", "served").Stdout; strings.Contains(left, "shop.") {
			s.T.Errorf("the module is gone, and its services are not: %s", left)
		}
		if struck.Status != 0 {
			s.Run(again[0], again[1:]...)
		}
		holds(s, "config/shop.json", want)
		s.Run("sh", "-exc", `test -e served/shop.sql; test -e served/shop.cache; cmp served/shop config/shop.json.orig; test ! -e config/.state/modules/shop.json`)
	},
}

func TestKillDuringARun(t *testing.T)           { night.try(t, kill, 124) }
func TestKillDuringAnAdd(t *testing.T)          { addition.try(t, kill, 16) }
func TestFullDiskDuringARun(t *testing.T)       { night.try(t, fullDisk, all) }
func TestFullDiskDuringAnAdd(t *testing.T)      { addition.try(t, fullDisk, all) }
func TestBriefFullDiskDuringARun(t *testing.T)  { night.try(t, briefFullDisk, all) }
func TestBriefFullDiskDuringAnAdd(t *testing.T) { addition.try(t, briefFullDisk, all) }
