package harness

import (
	"os"
	"path/filepath"
	"testing"

	"mothership/internal/files"
)

// RealModules lists the files of the released modules in the corpus, with its template for new ones left out.
func RealModules(t testing.TB) (paths []string) {
	t.Helper()
	dirs, err := filepath.Glob(Corpus(t, "tappaas", "TAPPaaS-2026-07", "src", "*", "*"))
	Must(t, err)
	for _, dir := range dirs {
		if path := filepath.Join(dir, filepath.Base(dir)+".json"); files.Exists(path) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		t.Fatal("the corpus has no modules")
	}
	return paths
}

// HasSchema reports whether the vendors' schemas are at hand. If they are not, the test gets a skipped subtest that says so.
func HasSchema(t testing.TB, vendor string) bool {
	present := os.Getenv("TAPPAAS_CORPUS") != ""
	if test, ok := t.(*testing.T); ok && !present {
		test.Run("against the schema of "+vendor, func(t *testing.T) { Corpus(t) })
	}
	return present
}
