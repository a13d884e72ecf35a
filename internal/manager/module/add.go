package module

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/host"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
)

func addCommand() *cli.Command {
	return &cli.Command{
		Name: "add", Args: "MODULE", Summary: "Install a module from the working folder or a catalog", Example: "module-manager add website",
		Flags: append(outputFlags(),
			cli.String("environment", "install it in environment `NAME` (default: the site's default)"),
			cli.String("instance", "call it `NAME`")),
		Complete: func(h host.Host) (names []string) {
			s, _ := h.Config.Site()
			entries, _ := module.Catalogs(s)
			for _, entry := range entries {
				names = append(names, entry.Name)
			}
			return names
		},
		Run: add,
	}
}

func add(ctx context.Context, call *cli.Call) error {
	s, err := call.Host.Config.Site()
	if err != nil {
		return err
	}
	in, err := findRelease(call.Host.Config, s, call.Arg(0))
	if err != nil {
		return err
	}
	in.Environment = cmp.Or(call.String("environment"), s.DefaultEnvironment)
	if in.Release.IsFoundation() {
		if in.Environment = cmp.Or(call.String("environment"), "mgmt"); in.Environment != "mgmt" {
			return fmt.Errorf("%q is a foundation module, and lives in the environment mgmt only", in.Release.Name)
		}
	}
	in.Instance = cmp.Or(call.String("instance"), module.InstanceName(s, in.Release.Name, in.Environment))
	runs, err := lockOutRuns(call.Host, in.Instance)
	if err != nil {
		return err
	}
	defer runs.Release()
	lock, err := module.Lock(ctx, call.Host.Config, in.Instance)
	if err != nil {
		return err
	}
	defer lock.Release()
	session := open(ctx, call, s)
	defer session.Close()
	m, err := session.Install(ctx, in)
	if err != nil {
		return err
	}
	return call.Printf("installed %s", strings.TrimSpace(m.Name+" "+m.Version()))
}

// findRelease prefers a release in the working folder, which is how a module is tried before it is published.
func findRelease(root site.Root, s site.Site, name string) (in lifecycle.Installation, err error) {
	if err := module.CheckName(name); err != nil {
		return in, err
	}
	if in.Path, err = filepath.Abs(module.File(name)); err != nil {
		return in, err
	}
	if !files.Exists(in.Path) || sameFile(filepath.Dir(in.Path), root.Dir) {
		entry, err := module.Lookup(s, name)
		if err != nil {
			return in, err
		}
		name, in.Path = entry.Name, entry.Path
	}
	in.Release, err = module.ReadFile(name, in.Path)
	return in, err
}

func sameFile(a, b string) bool {
	left, _ := os.Stat(a)
	right, _ := os.Stat(b)
	return os.SameFile(left, right)
}
