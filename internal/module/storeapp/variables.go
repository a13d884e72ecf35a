// Package storeapp has the site's part in a module from an app store: its variables and secrets, its folders, and the
// owner's consent to what it asks of the host.
package storeapp

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/proxy"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// dataRoot holds a folder for the data of each app. It lies beside the config root, as checkouts do.
func dataRoot(root site.Root) string { return filepath.Join(filepath.Dir(root.Dir), "app-data") }

func sharedRoot(root site.Root) string { return filepath.Join(filepath.Dir(root.Dir), "app-shared") }

// variable returns a variable of the module that is no secret.
func variable(m module.Module, name string) string {
	return m.Fields.Object(topology.VariablesField).String(name)
}

// Values returns the module's variables as texts, with the values of its secrets.
func Values(m module.Module) map[string]string {
	values := map[string]string{}
	for name, value := range secret.WithValues(m).Object(topology.VariablesField).All() {
		if text, isScalar := jsondoc.Scalar(value); isScalar {
			values[name] = text
		}
	}
	return values
}

// SetSiteVariables writes the variables that come from the site into a module's fields. Only its address is written anew each time.
func SetSiteVariables(env local.Env, s site.Site, app appstore.App, m module.Module) {
	variables := jsondoc.Child(m.Fields, topology.VariablesField)
	setDefault := func(name, value string) {
		if variables.String(name) == "" {
			variables.Set(name, value)
		}
	}
	setDefault(appstore.DataVariable, filepath.Join(dataRoot(env.Config), m.Name))
	setDefault(appstore.SharedVariable, sharedRoot(env.Config))
	setDefault(appstore.ZoneVariable, cmp.Or(s.Doc.Object("location").String("timezone"), "UTC"))

	machine, _ := os.Hostname()          // it cannot fail on Linux
	domain, _ := m.Domain(env.Config, s) // the proxy refuses a route without one
	host := strings.ToLower(cmp.Or(domain, machine))
	protocol, address := "http", net.JoinHostPort(host, cmp.Or(variables.String(appstore.PortVariable), fmt.Sprint(app.Port)))
	if m.Fields.Bool(proxy.RouteField, !app.NoGUI) {
		protocol, address, _ = strings.Cut(proxy.URL(env.Settings.Proxy, host), "://")
	}
	variables.Set(appstore.HostVariable, host)
	variables.Set(appstore.DomainVariable, address)
	variables.Set(appstore.ProtocolVariable, protocol)
}

// KeepSecrets moves each secret field into the module's secrets, and generates the random ones that are not there yet.
// A secret that an earlier installation has left is used again, since the data that it opens is still there too.
func KeepSecrets(root site.Root, app appstore.App, m module.Module) error {
	variables, values := m.Fields.Object(topology.VariablesField), Values(m)
	for _, field := range app.Fields {
		name, path := field.Variable, secret.GivenPath(root, m.Name, field.Variable)
		isReference := topology.ReferredFile(variables.Get(name)) != ""
		var err error
		switch {
		case !field.IsSecret() || isReference:
			continue
		case values[name] != "":
			err = secret.Write(root, path, values[name])
		case field.Type != appstore.Random:
			continue
		case files.Exists(path):
			values[name], err = topology.ReadGivenSecret(path)
		default:
			if values[name], err = field.Generate(values); err == nil {
				err = secret.Write(root, path, values[name])
			}
		}
		if err != nil {
			return err
		}
		secret.Refer(root, m.Fields, m.Name, name)
	}
	return nil
}

// Unanswered lists the required fields that the module has no value for.
func Unanswered(app appstore.App, m module.Module) (missing []appstore.Field) {
	variables := m.Fields.Object(topology.VariablesField)
	for _, field := range app.Fields {
		if field.Required && variables.Object(field.Variable) == nil && variables.String(field.Variable) == "" {
			missing = append(missing, field)
		}
	}
	return missing
}

// Describe names a field for its owner.
func Describe(field appstore.Field) string {
	text := cmp.Or(field.Label, field.Variable)
	if field.Hint != "" {
		text += " (" + field.Hint + ")"
	}
	if len(field.Options) > 0 {
		text += "; one of " + strings.Join(field.Options, ", ")
	}
	return text
}

// RequireAnswers lists the values that the release in dir needs, and that the module lacks. verb is the command that takes them.
func RequireAnswers(m module.Module, dir, verb string) error {
	app, err := appstore.Read(dir)
	missing := Unanswered(app, m)
	if err != nil || len(missing) == 0 {
		return err
	}
	lines := []string{fmt.Sprintf("%s needs these values, which 'mothership %s' takes:", m.Name, verb)}
	for _, field := range missing {
		lines = append(lines, fmt.Sprintf("  --var %s=VALUE: %s", field.Variable, Describe(field)))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// Complete returns a module with the variables and secrets that the release in dir needs. Any other module is returned as it is.
func Complete(env local.Env, s site.Site, m module.Module, dir string) (module.Module, error) {
	if !m.FromStore() || dir == "" {
		return m, nil
	}
	app, err := appstore.Read(dir)
	if err != nil {
		return m, err
	}
	draft := m
	draft.Fields = m.Fields.Clone()
	SetSiteVariables(env, s, app, draft)
	if err := KeepSecrets(env.Config, app, draft); err != nil || jsondoc.Equal(draft.Fields, m.Fields) {
		return m, err
	}
	return module.FromDoc(m.Name, module.Arrange(draft.Fields, m.Doc, nil))
}

// Assign sets a variable that the owner gives to the app in dir, once it fits.
func Assign(m module.Module, dir, name, value string) error {
	app, err := appstore.Read(dir)
	if err != nil {
		return err
	}
	known := app.Variables(dir)
	field, isField := app.Field(name)
	if isField && field.Type == "boolean" {
		value = strings.ToLower(value)
	}
	switch {
	case appstore.IsAddress(name):
		return fmt.Errorf("%s follows the app's route: give --domain", name)
	case !slices.Contains(known, name):
		return fmt.Errorf("%s has no variable %q%s", app.ID, name, finding.Choices(name, known))
	case (name == appstore.DataVariable || name == appstore.SharedVariable) && (!filepath.IsAbs(value) || strings.Contains(value, ":")):
		return fmt.Errorf("%s must be the whole path of a folder, without a colon", name)
	}
	if err := field.Check(value); err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	jsondoc.Child(m.Fields, topology.VariablesField).Set(name, value)
	return nil
}
