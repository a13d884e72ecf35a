package ownership

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"mothership/internal/files"
	"mothership/tests/harness"
)

const user = 4242

func newRepair(t *testing.T) *Repair {
	if os.Geteuid() != 0 {
		t.Skip("skipped: only root can change ownership")
	}
	return &Repair{Owner: Owner{user, 100, t.TempDir()}}
}

func expectOwner(t *testing.T, want uint32, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if info, _ := os.Stat(path); info.Sys().(*syscall.Stat_t).Uid != want {
			t.Errorf("%s is not owned by %d", path, want)
		}
	}
}

func TestRepairStaysInsideTheHome(t *testing.T) {
	r, outside := newRepair(t), t.TempDir()
	config, secret := filepath.Join(r.Home, "config"), filepath.Join(outside, "secret")
	harness.Must(t, errors.Join(os.Mkdir(config, 0o755), os.WriteFile(config+"/site.json", nil, 0o644), os.WriteFile(secret, nil, 0o600),
		os.Symlink(secret, config+"/soft"), os.Link(secret, config+"/hard"), os.Symlink(outside, r.Home+"/checkout")))
	for _, dir := range []string{config, outside, r.Home + "/checkout", r.Home + "/missing"} {
		_ = r.Folder(dir)
	}
	expectOwner(t, user, config, config+"/site.json")
	expectOwner(t, 0, secret, outside)
	if len(r.Outside) != 1 {
		t.Errorf("left alone: %v", r.Outside)
	}
}

func TestDataInACheckoutKeepsItsOwner(t *testing.T) {
	r := newRepair(t)
	t.Chdir(r.Home)
	for _, path := range []string{"r/.git/refs/main", "r/lib/.git", "r/lib/a", "r/app/app.json", "r/app/rows.db", "r/app/data/repo/.git/HEAD"} {
		harness.Must(t, files.Write(path, nil, files.Public))
	}
	harness.Must(t, r.Checkout(r.Home+"/r/", []string{r.Home + "/r/app/app.json", r.Home + "/r/lib/a"}))
	expectOwner(t, user, "r", "r/.git/refs/main", "r/lib/.git", "r/lib/a", "r/app", "r/app/app.json")
	expectOwner(t, 0, "r/app/rows.db", "r/app/data", "r/app/data/repo/.git/HEAD")
}
