package container

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/topologycmd"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

func variableFlag() cli.Flag { return cli.Strings("var", "override a variable, as `NAME=VALUE`") }
func adoptFlag() cli.Flag {
	return cli.Bool("adopt", "take over containers, volumes and networks of the same names that are not ours")
}

func variables(call *cli.Call) (*jsondoc.Object, error) {
	overrides := jsondoc.New()
	for _, pair := range call.StringSlice("var") {
		name, text, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, cli.Usagef("--var takes NAME=VALUE")
		}
		overrides.Set(name, text)
	}
	return overrides, nil
}

// compile reads the file that the first argument names.
func compile(call *cli.Call) (engine.Graph, error) {
	overrides, err := variables(call)
	if err != nil {
		return engine.Graph{}, err
	}
	if err := requireFile(call.Env, call.Arg(0)); err != nil {
		return engine.Graph{}, err
	}
	g, found := topology.Load(call.Arg(0), overrides)
	if err := found.Err(); err != nil {
		return g, err
	}
	for _, warning := range found.Report().Findings {
		call.Env.Log.Infof("%s", warning)
	}
	return g, nil
}

// requireFile explains an argument that is no file. It is often the name of a module or of a topology.
func requireFile(env local.Env, path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil // reading the file reports any other error
	}
	applied, _ := topology.Applied(env.Config) // without them, only the hint is missing
	switch {
	case slices.Contains(module.Names(env.Config), path):
		return fmt.Errorf("%q is a module, not a topology file: 'mothership module reconcile %[1]s' shows its changes, and with --apply makes them", path)
	case slices.Contains(applied, path):
		return fmt.Errorf("%q is the name of a topology: give the path of its YAML file", path)
	case err == nil:
		return fmt.Errorf("%s is a folder: give the path of a topology's YAML file, such as %s", path, filepath.Join(path, "topology.yaml"))
	}
	return fmt.Errorf("the file %s does not exist: give the path of a topology's YAML file", path)
}

func validateCommand() *cli.Command {
	return &cli.Command{
		Name: "validate", Args: "[FILE...]", Summary: "Check topology files, or those of the installed modules",
		Example: "container-manager validate examples/guestbook/topology.yaml", Flags: []cli.Flag{variableFlag()},
		Run: func(ctx context.Context, call *cli.Call) error {
			overrides, err := variables(call)
			if err != nil {
				return err
			}
			var all finding.List
			if !call.Args().Present() {
				all = validateModules(ctx, call.Env)
			}
			for _, path := range call.Args().Slice() {
				if err := requireFile(call.Env, path); err != nil {
					all.Add(err)
					continue
				}
				_, found := topology.Load(path, overrides)
				all = append(all, found...)
			}
			return call.Report(all)
		},
	}
}

// validateModules checks the installed modules' topologies. A site.json or a module that cannot be read is another manager's finding.
func validateModules(ctx context.Context, env local.Env) (all finding.List) {
	s, _ := env.Config.Site()
	store := lifecycle.OpenStore(ctx, env, s)
	defer store.Close()
	modules, _, _ := module.List(env.Config)
	for _, m := range modules {
		if m.Dormant() == "" && slices.Contains(m.Dependencies(), topology.Service) {
			_, found := store.Compile(m)
			all = append(all, found...)
		}
	}
	return all
}

// requestFlags are those that plan and apply share.
func requestFlags() []cli.Flag {
	replace := cli.Bool("replace", "replace a topology of the same name that another file declared")
	runtime := cli.String("runtime", "the `RUNTIME` that runs it: podman or kubernetes (default: where it runs, else podman)")
	return append([]cli.Flag{variableFlag(), adoptFlag(), replace, runtime}, topologycmd.ConsentFlags()...)
}

// converge compiles the file, and sends it to the controller of the chosen runtime.
func converge(send func(context.Context, local.Env, string, engine.Request) (engine.Result, error)) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, call *cli.Call) error {
		r, err := request(call)
		if err != nil {
			return err
		}
		runtime, err := topology.ParseRuntime(cmp.Or(call.String("runtime"), string(topology.Home(call.Env.Config, r.Graph.Name))))
		if err != nil {
			return cli.Usagef("--runtime: %s", err)
		}
		return call.Converged(send(ctx, call.Env, runtime.Controller(), r))
	}
}

// request compiles the file, and adds the options.
func request(call *cli.Call) (r engine.Request, err error) {
	if r.Graph, err = compile(call); err != nil {
		return r, err
	}
	options := topology.Options{
		Pull: call.Bool("pull"), Settle: topologycmd.Settle, Consent: topologycmd.Consent(call),
		NoSnapshot: call.Bool("no-snapshot"), Replace: call.Bool("replace"),
	}
	if call.IsSet("settle") {
		options.Settle = call.Duration("settle")
	}
	r.Adopt = call.Bool("adopt")
	r.Options, err = json.Marshal(options)
	return r, err
}

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Args: "FILE", Summary: "Show what apply would change, and why; exit 2 if there are changes",
		Example: "container-manager plan shop.yaml", Flags: requestFlags(), Run: converge(control.Plan),
	}
}

func applyCommand() *cli.Command {
	return &cli.Command{
		Name: "apply", Args: "FILE", Summary: "Apply a topology; if that fails, roll back its containers and their data",
		Example: "container-manager apply shop.yaml",
		Flags: append(requestFlags(),
			cli.Bool("pull", "also take images whose tag has moved"), cli.Bool("no-snapshot", "take no snapshot; the data is then not rolled back on a failure"),
			cli.Duration("settle", "how long a replaced container must stay up, as a `DURATION` (default: 1s)")),
		Run: converge(control.Apply),
	}
}
