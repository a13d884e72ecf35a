package harness

import (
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
