package module

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/module/storeapp"
	"mothership/internal/proxy"
	"mothership/internal/site"
	"mothership/internal/workload/topology"
)

func dryRunFlag() cli.Flag {
	return cli.Bool("dry-run", "only show its images, its fields and what it asks of the host")
}

// A draft is the config that a new module would get. Nothing of it is saved.
type draft struct {
	module.Module
	call *cli.Call
	site site.Site
	// dir holds its release. app is the zero value unless that comes from a store.
	dir string
	app appstore.App
}

func newDraft(call *cli.Call, s site.Site, in lifecycle.Installation) (d draft, err error) {
	d = draft{call: call, site: s, dir: filepath.Dir(in.Path)}
	fields := in.Release.Fields.Clone()
	earlier, resumed, _ := module.Find(call.Env.Config, in.Instance) // the installation reports a file that is in the way
	if resumed && files.Same(earlier.Source(), d.dir) {
		fields = earlier.Fields.Clone()
	}
	fields.Set("moduleSource", d.dir)
	fields.Set("environment", in.Environment)
	if module.IsComposeFile(in.Path) {
		fields.Set(module.FileField, filepath.Base(in.Path))
	}
	d.Module = module.Module{Name: in.Instance, Doc: fields, Fields: fields}
	if err := adjust(call, in, fields, resumed); err != nil || !d.FromStore() {
		return d, err
	}
	if d.app, err = appstore.Read(d.dir); err != nil {
		return d, err
	}
	if err := d.app.CheckOffered(); err != nil {
		return d, fmt.Errorf("%s cannot be added: %w", d.app.ID, err)
	}
	_, err = appstore.Seeds(d.dir)
	return d, err
}

// An addPreview is what add would install.
type addPreview struct {
	Name        string           `json:"name"`
	Version     string           `json:"version"`
	Description string           `json:"description"`
	Images      []string         `json:"images"`
	Fields      []appstore.Field `json:"fields"`
	// Route is the address of its pages, and Ports are those of the host that it publishes.
	Route string `json:"route,omitempty"`
	// Public says that its files open a route to the internet.
	Public bool     `json:"public,omitempty"`
	Ports  []string `json:"ports"`
	// Data is the folder of the data of an app from a store.
	Data  string         `json:"data,omitempty"`
	Asks  []storeapp.Ask `json:"asks"`
	Notes []string       `json:"notes"`
}

// dryRun shows what add would install. notFound is the error of looking for the release.
func dryRun(ctx context.Context, call *cli.Call, s site.Site, in lifecycle.Installation, notFound error) error {
	if notFound != nil {
		return notFound
	}
	if err := place(&in, s, cmp.Or(call.String("environment"), call.String("variant")), call.String("instance")); err != nil {
		return err
	}
	d, err := newDraft(call, s, in)
	if err != nil {
		return err
	}
	p, err := d.preview(ctx)
	if err != nil {
		return err
	}
	return call.PrintAs(p, p.Text)
}

// withExamples returns the module with a stand-in for each value that is still to be given or generated.
func (d draft) withExamples() module.Module {
	m := d.Module
	m.Fields = m.Fields.Clone()
	variables := jsondoc.Child(m.Fields, topology.VariablesField)
	for _, field := range d.app.Fields {
		if (field.Required || field.Type == appstore.Random) && !variables.Has(field.Variable) {
			variables.Set(field.Variable, field.Example())
		}
	}
	return m
}

func (d draft) preview(ctx context.Context) (addPreview, error) {
	env := d.call.Env
	p := addPreview{
		Name: d.Name, Version: d.Version(), Description: d.Fields.String("description"), Fields: append([]appstore.Field{}, d.app.Fields...),
		Images: []string{}, Ports: []string{}, Asks: []storeapp.Ask{}, Notes: []string{},
	}
	if !proxy.HasContainers(d.Module) {
		return p, nil
	}
	if d.FromStore() {
		storeapp.SetSiteVariables(env, d.site, d.app, d.Module)
		p.Data = storeapp.DataDir(d.Module)
	}
	m := d.withExamples()
	g, found := lifecycle.OpenStore(ctx, env, d.site).Preview(m, d.dir)
	err := found.Err()
	if err == nil {
		p.Asks, err = storeapp.Asks(env.Config, d.site, m, g)
	}
	if err != nil {
		return p, fmt.Errorf("%s cannot be added: %w", d.Name, err)
	}
	for _, warning := range found {
		p.Notes = append(p.Notes, warning.Field+": "+warning.Message)
	}
	routes := topology.RoutesOf(g)
	for _, container := range slices.Sorted(maps.Keys(routes)) {
		domain, _ := d.Domain(env.Config, d.site) // --domain is still to be given
		route := routes[container]
		if len(routes) == 1 && m.Fields.Has(proxy.DomainField) { // the owner's wins
			route.Host = ""
		}
		p.Route = strings.TrimSpace(p.Route + " " + proxy.URL(env.Settings.Proxy, cmp.Or(route.Host, domain, "DOMAIN")) + d.app.URLSuffix)
		p.Public = p.Public || route.Public
	}
	return p, p.addContainers(g)
}

func (p *addPreview) addContainers(g engine.Graph) error {
	specs, err := topology.SpecsOf[*topology.Container](g, topology.KindContainer)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if !slices.Contains(p.Images, specs[name].Image) {
			p.Images = append(p.Images, specs[name].Image)
		}
		for _, port := range specs[name].Ports {
			p.Ports = append(p.Ports, port.HostSide())
		}
	}
	return err
}

func (p addPreview) Text(w io.Writer) {
	fmt.Fprintln(w, strings.TrimSuffix(strings.TrimSpace(p.Name+" "+p.Version)+": "+p.Description, ": "))
	section := func(title string, rows ...[]string) {
		if len(rows) > 0 {
			fmt.Fprintf(w, "\n%s:\n", title)
		}
		for _, row := range rows {
			fmt.Fprint(w, "  ")
			table.Row(w, row...)
		}
	}
	section("Images", rowsOf(p.Images, oneCell)...)
	section("Fields, which --var sets", rowsOf(p.Fields, fieldRow)...)
	title := "Route"
	if p.Public {
		title = "Route, PUBLIC"
	}
	section(title, rowsOf(strings.Fields(p.Route), oneCell)...)
	if len(p.Ports) > 0 {
		section("Ports of this machine", oneCell(strings.Join(p.Ports, ", ")))
	}
	if p.Data != "" {
		section("Data", oneCell(p.Data))
	}
	section("It asks of the host", rowsOf(p.Asks, func(ask storeapp.Ask) []string { return []string{ask.Word, "to " + ask.What} })...)
	section("Notes", rowsOf(p.Notes, oneCell)...)
	if len(p.Asks) == 0 && len(p.Images) > 0 {
		fmt.Fprintln(w, "\nIt asks for no rights on the host.")
	}
	fmt.Fprintln(w, "\nNothing was changed.")
}

func oneCell(text string) []string { return []string{text} }

func rowsOf[T any](items []T, row func(T) []string) (rows [][]string) {
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return rows
}

func fieldRow(field appstore.Field) []string {
	need := "optional"
	switch {
	case field.Type == appstore.Random:
		need = "generated"
	case field.Required:
		need = "required"
	case field.Default != "":
		need = fmt.Sprintf("default %.40q", field.Default)
	}
	return []string{field.Variable, need, storeapp.Describe(field)}
}
