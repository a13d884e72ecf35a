package update

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/tool/update/pipeline"
)

func pullCommand() *cli.Command {
	return &cli.Command{
		Name: "pull", Args: "[MODULE]", Summary: "Pull every repository, or that of one module, and update nothing",
		Example: "update-tappaas pull\nupdate-tappaas pull website", Run: pullAlone,
	}
}

func pullAlone(ctx context.Context, call *cli.Call) error {
	s, err := call.Env.Config.Site()
	if err != nil {
		return err
	}
	chosen := s.Repositories
	if name := call.Arg(0); name != "" {
		if chosen, err = repositoriesOf(call.Env.Config, s, name); err != nil {
			return err
		}
	}
	return withRun(ctx, call, func(*pipeline.Run) error {
		results, err := pipeline.Pull(ctx, call.Env, s, chosen, false)
		if err != nil {
			return err
		}
		return call.PrintAs(map[string][]runlog.RepositoryResult{"repositories": results}, func(w io.Writer) {
			if len(results) == 0 {
				fmt.Fprintln(w, "no repository to pull")
			}
		})
	})
}

// repositoriesOf lists the repository that holds a module. A module from a plain folder has none.
func repositoriesOf(root site.Root, s site.Site, name string) ([]site.Repository, error) {
	m, err := module.Read(root, name)
	if err != nil {
		return nil, err
	}
	dir, err := m.Dir(s)
	if err != nil {
		return s.Repositories, nil // any pull may bring its files back
	}
	return slices.DeleteFunc(slices.Clone(s.Repositories), func(r site.Repository) bool { return !strings.HasPrefix(dir+"/", r.Path+"/") }), nil
}
