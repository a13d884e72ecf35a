package faults

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"mothership/tests/harness"
)

// together runs eight commands at once. In each, # stands for its number.
func together(s *harness.Site, commands ...string) {
	var all sync.WaitGroup
	for i := range 8 {
		words := strings.Fields(strings.ReplaceAll(commands[i%len(commands)], "#", fmt.Sprint(i)))
		all.Go(func() {
			if out, err := s.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
				s.T.Errorf("%s: %v\n%s", words, err, out)
			}
		})
	}
	all.Wait()
	everyFileParses(s)
}

func TestEightCommandsEditAtOnce(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	upstream(s, "db", "shop")
	editByHand(s, "config/site.json", `"_note": "mine"`)

	together(s, "site-manager node add n#", "site-manager repository add file://"+s.Path("upstream")+" --name r#")
	holds(s, "config/site.json", `(.hardware.nodes | length) == 4 and (.repositories | length) == 5 and ._note == "mine"`)

	together(s, "module-manager modify shop --no-update --set field#=#")
	holds(s, "config/shop.json", `[.field0, .field1, .field2, .field3, .field4, .field5, .field6, .field7] == [range(8)]`)

	s.Run("identity-manager", "bootstrap", "--org", "test", "--user", "owner", "--email", "owner@example.org", "--no-reconcile")
	together(s, "identity-manager user add u# --email u#@example.org --no-reconcile")
	s.Run("sh", "-c", `test "$(ls config/identities/users/u?.json | wc -l)" = 8`)

	s.Write("wiki.json", `{"version": "1", "vmid": 300, "dependsOn": []}`)
	together(s, "module-manager add wiki --instance wiki#")
	s.Run("sh", "-c", `jq -se 'map(.vmid) | unique | length == 8' config/wiki?.json`)

	s.Run("update-tappaas", "run")
}

func TestEightCommandsChangeOneCheckoutAtOnce(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	upstream(s, "db")
	s.Run("site-manager", "repository", "add", "file://"+s.Path("upstream"), "--name", "r")
	s.Run("rm", "-r", "r")
	together(s, "site-manager repository reconcile --apply")
	s.Write("upstream/news", "")
	s.Publish("upstream")
	together(s, "site-manager repository modify r --url file://"+s.Path("upstream"))
	s.Run("sh", "-ec", `git -C r fsck; test -z "$(git -C r status --porcelain)"`)
}
