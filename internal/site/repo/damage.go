package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"mothership/internal/files"
)

// needsRepair adds the way out to an error that says what is wrong with the checkout.
func (c *checkout) needsRepair(cause error) error {
	return withRemedy(repairCommand(c.Name), "%w. A repair keeps your files: run", cause)
}

// damaged words a failure to read the git folder. It returns nil for nil.
func (c *checkout) damaged(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return withRemedy("sudo update-tappaas repair-ownership", "%s cannot be read (%w): run", c.Path, err)
	}
	return c.needsRepair(fmt.Errorf("%s is damaged (%w)", c.Path, err))
}

// refuseUnusable fails for a checkout that cannot be pulled, because of its kind or of damage.
func (c *checkout) refuseUnusable() error {
	settings, err := c.git.Config()
	if err != nil {
		return c.damaged(fmt.Errorf("config: %w", err))
	}
	if own, err := os.Open(filepath.Join(c.gitDir, "config.worktree")); err == nil {
		defer own.Close()
		if err := config.NewDecoder(own).Decode(settings.Raw); err != nil {
			return c.damaged(fmt.Errorf("config.worktree: %w", err))
		}
	}
	if kind := c.unsupportedKind(settings.Raw); kind != "" {
		return c.needsRepair(fmt.Errorf("%s is %s, which Mothership cannot pull", c.Path, kind))
	}
	_, err = c.git.References()
	return c.damaged(err)
}

// checkHistory reads the commit of every branch and tag.
func (c *checkout) checkHistory() error {
	references, err := c.git.References()
	if err != nil {
		return c.damaged(err)
	}
	return c.damaged(references.ForEach(func(reference *plumbing.Reference) error {
		if reference.Type() != plumbing.HashReference {
			return nil
		}
		if _, err := c.git.Object(plumbing.AnyObject, reference.Hash()); err != nil {
			return fmt.Errorf("%s: %w", reference.Name(), err)
		}
		return nil
	}))
}

// unsupportedKind names what git can make of a checkout, and go-git cannot work with. It is "" for a plain one.
func (c *checkout) unsupportedKind(settings *config.Config) string {
	switch {
	case settings.Section("core").Option("sparseCheckout") == "true":
		return "a sparse checkout"
	case settings.Section("remote").Subsection("origin").Option("promisor") == "true":
		return "a partial clone"
	case files.Exists(filepath.Join(c.gitDir, "commondir")):
		return "a linked worktree"
	}
	for _, extension := range settings.Section("extensions").Options {
		if !strings.EqualFold(extension.Key, "worktreeConfig") { // a checkout that was once sparse keeps this one
			return fmt.Sprintf("a checkout with git's extension %s = %s", extension.Key, extension.Value)
		}
	}
	return ""
}
