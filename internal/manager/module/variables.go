package module

import (
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/workload/topology"
)

func variableFlag() cli.Flag {
	return cli.Strings("var", "set a variable of its topology, as `NAME=VALUE`")
}

// assignVariables writes NAME=VALUE pairs into the field "variables", as text. dir holds the module's release.
func assignVariables(fields *jsondoc.Object, dir string, pairs []string) error {
	if len(pairs) == 0 {
		return nil
	}
	if fields.Has(module.StoreField) {
		return assignAnswers(fields, dir, pairs)
	}
	used, known := topology.VariablesUsedIn(dir)
	variables := fields.Object("variables").Clone()
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		switch {
		case !ok || name == "":
			return cli.Usagef("--var takes NAME=VALUE")
		case known && !slices.Contains(used, name):
			return cli.Usagef("its topology has no variable %q%s", name, finding.Choices(name, used))
		}
		variables.Set(name, text)
	}
	fields.Set("variables", variables)
	return nil
}
