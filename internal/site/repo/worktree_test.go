package repo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"mothership/internal/site"
	"mothership/tests/harness"
)

// randomTree is a script that fills a folder. Few names are used, so that files, links, folders and submodules take each other's place.
func randomTree(random *rand.Rand, dir string, depth int) string {
	var script strings.Builder
	for _, name := range []string{"a", "b", "c.bat"} {
		path := dir + "/" + name
		switch kind := random.IntN(8); {
		case kind == 0:
			fmt.Fprintf(&script, "echo %d >%s\n", random.IntN(2), path)
		case kind == 1:
			fmt.Fprintf(&script, "printf '1\\r\\n2\\n' >%s; chmod +x %[1]s\n", path)
		case kind == 2:
			fmt.Fprintf(&script, "ln -s $WORK/lib %s\n", path)
		case kind == 3:
			fmt.Fprintf(&script, "git clone -q $WORK/lib %s; git -C %[1]s checkout -q HEAD~%d\n", path, random.IntN(2))
			fmt.Fprintf(&script, "git config -f .gitmodules submodule.%s.path %[1]s\n", strings.TrimPrefix(path, "./"))
			fmt.Fprintf(&script, "git config -f .gitmodules submodule.%s.url ../lib\n", strings.TrimPrefix(path, "./"))
		case kind < 7 && depth < 1:
			fmt.Fprintf(&script, "mkdir %s; touch %[1]s/keep\n%s", path, randomTree(random, path, depth+1))
		}
	}
	return script.String()
}

func TestAnyPullLeavesTheFilesOfTheCommit(t *testing.T) {
	s := harness.NewSite(t, "")
	for _, name := range []string{"a", "b/a"} {
		s.Write("lib/"+name, "of the submodule")
		s.Publish("lib")
	}
	s.Write("up/.gitmodules", "")
	s.Publish("up")
	r := site.Repository{Name: "r", URL: s.Path("up"), Path: s.Path("checkout")}
	_, err := Obtain(t.Context(), r)
	harness.Must(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	for range 25 {
		tree := randomTree(random, ".", 0)
		s.Run("sh", "-ec", "cd up; git rm -qrf --cached .; rm -rf ./*; : >.gitmodules\n"+tree)
		s.Publish("up")
		if _, err := Sync(t.Context(), r, SyncOptions{}); err != nil {
			t.Fatalf("%s\nin the pull of:\n%s", err, tree)
		}
		// The links lead to lib, which a write through one would change.
		s.Run("sh", "-exc", `diff -r --no-dereference --exclude=.git up checkout; test -z "$(git -C checkout status --porcelain)$(git -C lib status --porcelain)"`)
	}
}
