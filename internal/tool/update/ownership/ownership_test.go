package ownership

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestRepairStaysInsideTheHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("skipped: only root can change ownership")
	}
	home, outside := t.TempDir(), t.TempDir()
	config, secret := filepath.Join(home, "config"), filepath.Join(outside, "secret")
	err := errors.Join(os.Mkdir(config, 0o755), os.WriteFile(config+"/site.json", nil, 0o644), os.WriteFile(secret, nil, 0o600),
		os.Symlink(secret, config+"/soft"), os.Link(secret, config+"/hard"), os.Symlink(outside, home+"/checkout"))
	if err != nil {
		t.Fatal(err)
	}
	_, skipped, _ := Repair(Owner{4242, 100, home}, []string{config, outside, home + "/checkout", home + "/missing"})
	for path, want := range map[string]uint32{config: 4242, config + "/site.json": 4242, secret: 0, outside: 0} {
		if info, _ := os.Stat(path); info.Sys().(*syscall.Stat_t).Uid != want {
			t.Errorf("%s is not owned by %d", path, want)
		}
	}
	if len(skipped) != 1 {
		t.Errorf("left alone: %v", skipped)
	}
}
