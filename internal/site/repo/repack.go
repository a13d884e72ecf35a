package repo

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"mothership/internal/files"
)

// maxPacks is how many packs a checkout collects before they are merged. Each fetch adds one, and every read looks through all.
const maxPacks = 20

// repack leaves the work to git, and keeps every object. go-git's repack drops those that only a stash or the reflog names.
func (c *checkout) repack(ctx context.Context) error {
	packs, err := files.Matching(filepath.Join(c.gitDir, "objects/pack"), "*.pack")
	if len(packs) <= maxPacks {
		return err
	}
	said, err := exec.CommandContext(ctx, "git", "--git-dir", c.gitDir, "repack", "-a", "-d", "-n", "--quiet", "--keep-unreachable").CombinedOutput()
	if err != nil {
		return fmt.Errorf("could not merge the %d packs of %s: git repack: %w %.300s", len(packs), c.Path, err, strings.TrimSpace(string(said)))
	}
	return nil
}
