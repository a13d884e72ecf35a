package site

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files/finding"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
)

func repositoryCommand() *cli.Command {
	verb := func(c cli.Command, example string) *cli.Command {
		if c.Example = "site-manager repository " + c.Name + example; c.Args == "NAME" {
			c.Complete = repositoryNames
		}
		return &c
	}
	return &cli.Command{
		Name: "repository", Aliases: []string{"repo"}, Summary: "Manage the git repositories that the site follows",
		Commands: []*cli.Command{
			verb(cli.Command{Name: "list", Summary: "List the repositories", Run: listRepositories}, ""),
			verb(cli.Command{
				Name: "add", Args: "URL", Summary: "Clone a repository, and follow it from now on", Run: linking(exclusively(addRepository)),
				Flags: []cli.Flag{
					cli.String("name", "call it `NAME` (default: the end of its address)"),
					cli.String("branch", "follow `BRANCH` (default: stable, or where there is none the repository's own default)"),
					cli.String("path", "keep the checkout in `DIR` (default: beside the config root)"),
					cli.String("managed", "`full` or tracked"),
					cli.String("catalog", "the `FILE` that lists its modules (default: src/module-catalog.json)"),
				},
			}, " https://git.example/team/modules.git --branch main"),
			verb(cli.Command{
				Name: "modify", Args: "NAME", Summary: "Follow another address or branch, and pull", Run: linking(exclusively(modifyRepository)),
				Flags: []cli.Flag{
					cli.String("url", "the new `ADDRESS`"), cli.String("branch", "the new `BRANCH`"),
					cli.Bool("force", "follow the remote even if that is not a fast-forward; commits left behind are kept on a branch"),
				},
			}, " modules --branch stable"),
			verb(cli.Command{
				Name: "delete", Args: "NAME", Summary: "Stop following a repository; its checkout stays on disk", Run: exclusively(deleteRepository),
				Flags: []cli.Flag{cli.Bool("force", "also if installed modules come from it")},
			}, " modules"),
			verb(cli.Command{
				Name: "reconcile", Summary: "Clone the repositories whose checkout is missing", Run: linking(inTurn(reconcileRepositories)),
				Flags: []cli.Flag{cli.Bool("apply", "make the changes; without this, only show what is missing")},
			}, " --apply"),
			verb(cli.Command{
				Name: "repair", Args: "NAME", Summary: "Clone a damaged checkout again, and keep your files", Run: linking(exclusively(repairRepository)),
			}, " modules"),
			verb(cli.Command{
				Name: "hold", Args: "NAME", Summary: "Keep a repository from being pulled for a while", Run: holdRepository,
				Flags: []cli.Flag{
					cli.String("reason", "why, as `TEXT`; required"),
					cli.String("until", "`WHEN` it ends: 30m, 12h, 7d or an ISO date (default: 24h)"),
				},
			}, " modules --reason 'trying a local fix' --until 7d"),
			verb(cli.Command{Name: "release", Args: "NAME", Summary: "End a hold", Run: releaseRepository}, " modules"),
		},
	}
}

func repositoryNames(env local.Env) (names []string) {
	s, _ := env.Config.Site()
	for _, r := range s.Repositories {
		names = append(names, r.Name)
	}
	return names
}

// named returns the repository that the first argument names.
func named(call *cli.Call) (site.Repository, error) {
	s, err := call.Env.Config.Site()
	r, ok := s.Repository(call.Arg(0))
	if err == nil && !ok {
		err = fmt.Errorf("site.json lists no repository %q%s", call.Arg(0), finding.Suggest(call.Arg(0), repositoryNames(call.Env)))
	}
	return r, err
}

func listRepositories(_ context.Context, call *cli.Call) error {
	s, err := call.Env.Config.Site()
	if err != nil {
		return err
	}
	entries := s.Doc.Objects("repositories")
	for _, entry := range entries {
		entry.Set("url", repo.Redact(entry.String("url")))
	}
	return call.PrintAs(append([]any{}, s.Doc.Array("repositories")...), func(w io.Writer) {
		table.Row(w, "NAME", "URL", "BRANCH", "COMMIT", "NOTE")
		for _, r := range s.Repositories {
			var note string
			commit, branch, err := repo.Head(r)
			if hold, _ := repo.ReadHold(call.Env.Config, r.Name); err != nil {
				note = err.Error()
			} else if hold.Active(time.Now()) {
				note = hold.String()
			}
			table.Row(w, r.Name, repo.Redact(r.URL), cmp.Or(r.Branch, branch), repo.Short(commit), note)
		}
	})
}

func holdRepository(_ context.Context, call *cli.Call) error {
	if call.String("reason") == "" {
		return cli.Usagef("give a reason with --reason; every run shows it")
	}
	r, err := named(call)
	if err != nil {
		return err
	}
	hold, err := repo.PlaceHold(call.Env.Config, r.Name, call.String("reason"), cli.UserName(), cmp.Or(call.String("until"), "24h"), time.Now())
	if err != nil {
		return err
	}
	return call.PrintAs(hold, func(w io.Writer) { fmt.Fprintf(w, "%s is %s\n", r.Name, hold) })
}

func releaseRepository(_ context.Context, call *cli.Call) error {
	r, err := named(call)
	if err == nil {
		err = repo.ReleaseHold(call.Env.Config, r.Name)
	}
	if err != nil {
		return err
	}
	return call.Printf("%s is pulled again from the next run on", r.Name)
}
