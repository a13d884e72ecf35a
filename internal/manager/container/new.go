package container

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/problem"
	"mothership/internal/workload/topology"
)

//go:embed new.yaml.tmpl
var newTemplate string

func newCommand() *cli.Command {
	return &cli.Command{
		Name: "new", Args: "APP [IMAGE] [DATABASE]", Summary: "Write a module for an app, with a PostgreSQL database and a generated password",
		Example: "container-manager new blog registry.example/shop:1.4 --port 8080=8081\n" +
			"container-manager new shop registry.example/shop:1.4 orders --port 8080=80 --output shop.yaml",
		Flags: []cli.Flag{
			cli.String("image", "the app's `IMAGE`"), cli.String("database", "the database's `NAME` (default: the app's)"),
			cli.String("database-image", "PostgreSQL's `IMAGE` (default: "+topology.DefaultDatabaseImage+")"),
			cli.Strings("port", "publish a port, as `CONTAINER=HOST`"), cli.Strings("env", "set a variable, as `NAME=VALUE`"),
			cli.Bool("no-database", "leave the database out"), cli.Bool("quarkus", "also give the database in the variables that Quarkus reads"),
			cli.String("output", "the module's new `FOLDER` (default: APP); a name that ends in .yaml, or - for standard output, gets only the topology"),
		},
		Run: writeNew,
	}
}

type shortRoute struct {
	App, Image, Database, DatabaseImage string
	Ports, Env                          map[string]string
	Quarkus                             bool
}

func readShortRoute(call *cli.Call) (r shortRoute, err error) {
	r = shortRoute{
		App: call.Arg(0), Image: cmp.Or(call.String("image"), call.Arg(1)), Database: cmp.Or(call.String("database"), call.Arg(2), call.Arg(0)),
		DatabaseImage: call.String("database-image"), Ports: map[string]string{}, Env: map[string]string{},
	}
	if err := cmp.Or(site.CheckName("topology", r.App), site.CheckName("database", r.Database)); err != nil {
		return r, err
	}
	r.Quarkus = call.Bool("quarkus")
	if call.Bool("no-database") {
		if r.Quarkus || r.DatabaseImage != "" || r.Database != r.App {
			return r, errors.New("--no-database goes with no other setting of the database")
		}
		r.Database = ""
	}
	if r.Image == "" {
		return r, fmt.Errorf("give the app's image")
	}
	for _, pair := range call.StringSlice("port") {
		container, host, _ := strings.Cut(pair, "=")
		if _, err := topology.ParsePort(container, cmp.Or(host, container)); err != nil {
			return r, fmt.Errorf("--port takes CONTAINER=HOST: %w", err)
		}
		r.Ports[container] = cmp.Or(host, container)
	}
	for _, pair := range call.StringSlice("env") {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || r.sets(name) {
			return r, fmt.Errorf("--env takes NAME=VALUE, for a name other than those of the database")
		}
		r.Env[name] = text
	}
	return r, nil
}

// sets reports whether the template gives the app a variable of that name.
func (r shortRoute) sets(name string) bool {
	inTemplate := strings.Contains(newTemplate, " "+name+": ") && name == strings.ToUpper(name)
	return inTemplate && r.Database != "" && (r.Quarkus || !strings.HasPrefix(name, "QUARKUS_"))
}

func writeNew(_ context.Context, call *cli.Call) error {
	route, err := readShortRoute(call)
	if err != nil {
		return cli.WithCode(cli.ExitUsage, err)
	}
	// Go's quoting is also YAML's. A key is never substituted, so only a value needs its ${ escaped.
	quote := template.FuncMap{"key": strconv.Quote, "text": func(text string) string { return strconv.Quote(topology.Escape(text)) }}
	var text bytes.Buffer
	if err := template.Must(template.New("new").Funcs(quote).Parse(newTemplate)).Execute(&text, route); err != nil {
		return err
	}
	path := cmp.Or(call.String("output"), route.App)
	if path == "-" {
		return call.PrintAs(map[string]string{"topology": text.String()}, func(w io.Writer) { fmt.Fprint(w, text.String()) })
	}
	if files.Exists(path) {
		return fmt.Errorf("%s exists, and is left as it is", path)
	}
	if !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
		return writeModule(call, path, route.App, text.Bytes())
	}
	if err := files.Write(path, text.Bytes(), files.Public); err != nil {
		return err
	}
	return call.Printf("wrote %s; next: mothership container apply %[1]s", path)
}

func writeModule(call *cli.Call, dir, name string, topologyText []byte) error {
	if err := module.CheckName(name); err != nil {
		return err
	}
	release := struct {
		Version   string   `json:"version"`
		DependsOn []string `json:"dependsOn"`
	}{"1", []string{topology.Service}}
	if err := files.Write(filepath.Join(dir, "topology.yaml"), topologyText, files.Public); err != nil {
		return err
	}
	if err := files.WriteJSON(filepath.Join(dir, module.File(name)), release, files.Public); err != nil {
		return err
	}
	if !strings.Contains(dir, "/") {
		dir = "./" + dir
	}
	return call.Printf("wrote the module %s; next: %s", dir, problem.Command("add", dir))
}
