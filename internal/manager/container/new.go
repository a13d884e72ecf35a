package container

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/template"

	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

//go:embed new.yaml.tmpl
var newTemplate string

func newCommand() *cli.Command {
	return &cli.Command{
		Name: "new", Args: "APP [IMAGE] [DATABASE]", Summary: "Write the topology of an app with a PostgreSQL database and a generated password",
		Example: "container-manager new shop registry.example/shop:1.4 orders --port 8080=80 --output shop.yaml",
		Flags: []cli.Flag{
			cli.String("image", "the app's `IMAGE`"), cli.String("database", "the database's `NAME` (default: the app's)"),
			cli.String("database-image", "PostgreSQL's `IMAGE` (default: "+topology.DefaultDatabaseImage+")"),
			cli.Strings("port", "publish a port, as `CONTAINER=HOST`"), cli.Strings("env", "set a variable, as `NAME=VALUE`"),
			cli.String("output", "write a new `FILE`, and not to standard output"),
		},
		Run: writeNew,
	}
}

type shortRoute struct {
	App, Image, Database, DatabaseImage string
	Ports, Env                          map[string]string
}

func readShortRoute(call *cli.Call) (r shortRoute, err error) {
	r = shortRoute{
		App: call.Arg(0), Image: cmp.Or(call.String("image"), call.Arg(1)), Database: cmp.Or(call.String("database"), call.Arg(2), call.Arg(0)),
		DatabaseImage: call.String("database-image"), Ports: map[string]string{}, Env: map[string]string{},
	}
	if err := cmp.Or(site.CheckName("topology", r.App), site.CheckName("database", r.Database)); err != nil {
		return r, err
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
		if !ok || strings.Contains(newTemplate, " "+name+": ") && name == strings.ToUpper(name) {
			return r, fmt.Errorf("--env takes NAME=VALUE, for a name other than those of the database")
		}
		r.Env[name] = text
	}
	return r, nil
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
	path := call.String("output")
	if path == "" {
		return call.PrintAs(map[string]string{"topology": text.String()}, func(w io.Writer) { fmt.Fprint(w, text.String()) })
	}
	if files.Exists(path) {
		return fmt.Errorf("%s exists, and is left as it is", path)
	}
	if err := files.Write(path, text.Bytes(), files.Public); err != nil {
		return err
	}
	return call.Printf("wrote %s; next: mothership container apply %[1]s", path)
}
