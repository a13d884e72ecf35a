package container

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/engine"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site/local"
	"mothership/internal/workload/topology"
)

// defaultSettle catches a replacement that dies at once, without keeping an operator waiting.
const defaultSettle = time.Second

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
	g, found := topology.Load(call.Arg(0), overrides)
	if err := found.Err(); err != nil {
		return g, err
	}
	for _, warning := range found.Report().Findings {
		call.Env.Log.Infof("%s", warning)
	}
	return g, nil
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
				_, found := topology.Load(path, overrides)
				all = append(all, found...)
			}
			return call.Report(all)
		},
	}
}

// validateModules checks the installed modules' topologies. A site.json or a module that cannot be read is another manager's finding.
func validateModules(_ context.Context, env local.Env) (all finding.List) {
	s, _ := env.Config.Site()
	modules, _, _ := module.List(env.Config)
	for _, m := range modules {
		if m.Dormant() == "" && slices.Contains(m.Dependencies(), topology.Service) {
			_, found := topology.OfModule(s, m)
			all = append(all, found...)
		}
	}
	return all
}

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Args: "FILE", Summary: "Show what apply would do, and why; exits 2 if that is anything",
		Example: "container-manager plan shop.yaml", Flags: []cli.Flag{variableFlag(), adoptFlag()},
		Run: func(ctx context.Context, call *cli.Call) error {
			g, err := compile(call)
			if err != nil {
				return err
			}
			return call.Converged(control.Plan(ctx, call.Env, controller, engine.Request{Graph: g, Adopt: call.Bool("adopt")}))
		},
	}
}

func applyCommand() *cli.Command {
	return &cli.Command{
		Name: "apply", Args: "FILE", Summary: "Bring a topology about; if that fails, the previous containers are put back",
		Example: "container-manager apply shop.yaml",
		Flags: []cli.Flag{
			variableFlag(), adoptFlag(), cli.Bool("pull", "also take images whose tag has moved"),
			cli.Duration("settle", "how long a replaced container must stay up, as a `DURATION` (default: 1s)"),
		},
		Run: func(ctx context.Context, call *cli.Call) error {
			g, err := compile(call)
			if err != nil {
				return err
			}
			options := topology.Options{Pull: call.Bool("pull"), Settle: defaultSettle}
			if call.IsSet("settle") {
				options.Settle = call.Duration("settle")
			}
			request := engine.Request{Graph: g, Adopt: call.Bool("adopt")}
			if request.Options, err = json.Marshal(options); err != nil {
				return err
			}
			return call.Converged(control.Apply(ctx, call.Env, controller, request))
		},
	}
}
