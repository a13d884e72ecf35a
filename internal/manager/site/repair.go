package site

import (
	"context"
	"fmt"
	"io"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/site/repo"
)

func repairRepository(ctx context.Context, call *cli.Call) error {
	r, err := named(call)
	if err != nil {
		return err
	}
	repaired, err := repo.Repair(ctx, r)
	switch {
	case err != nil && repaired.SavedIn != "":
		return fmt.Errorf("repository %q is only partly repaired, and the files replaced so far are in %s: %w", r.Name, repaired.SavedIn, err)
	case err != nil:
		return fmt.Errorf("repository %q is not repaired: %w", r.Name, err)
	}
	return call.PrintAs(repaired, func(w io.Writer) {
		place := "the tip of its branch; its earlier commit is unknown or cannot be used"
		if repaired.SameCommit {
			place = "as before"
		}
		fmt.Fprintf(w, "%s is repaired, and at commit %s, %s.\nUntracked files are where they were.\n", r.Name, repo.Short(repaired.Commit), place)
		if len(repaired.Replaced) > 0 {
			fmt.Fprintf(w, "These files differed from the commit, and were replaced: %s.\n", finding.Some(repaired.Replaced))
		}
		if repaired.SavedIn != "" {
			fmt.Fprintf(w, "The old git folder and any replaced files are in %s. Delete it when you have checked that nothing is missing.\n", repaired.SavedIn)
		}
	})
}
