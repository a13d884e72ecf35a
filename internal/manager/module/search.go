package module

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/module"
)

func searchCommand() *cli.Command {
	return &cli.Command{
		Name: "search", Aliases: []string{"catalog"}, Args: "[WORD...]", Summary: "Search the catalogs for modules that match all the words",
		Example: "module-manager search password", Run: search,
	}
}

// An offer is one line of a search's result.
type offer struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Repository  string `json:"repository"`
	Installed   bool   `json:"installed"`
	Description string `json:"description"`
	// keywords are searched too.
	keywords []string
}

type offers []offer

func search(_ context.Context, call *cli.Call) error {
	s, err := call.Env.Config.Site()
	if err != nil {
		return err
	}
	entries, unreadable := module.Catalogs(s)
	found := offers{}
	for _, entry := range entries {
		o, err := readOffer(entry)
		if !o.matches(call.Args().Slice()) {
			continue
		}
		if err != nil {
			o.Description = "cannot be added: " + appstore.Printable(err.Error())
		}
		_, o.Installed, _ = module.Find(call.Env.Config, entry.Name)
		found = append(found, o)
	}
	return cmp.Or(call.PrintAs(found, found.Text), unreadable)
}

func readOffer(entry module.Entry) (offer, error) {
	o := offer{Name: entry.Name, Repository: entry.Repository}
	if !entry.InStore {
		release, err := entry.Release()
		o.Version, o.Description = release.Version(), release.Fields.String("description")
		o.keywords = []string{entry.LegacyName, entry.Doc.String("category"), entry.Doc.String("stack")}
		return o, err
	}
	app, err := appstore.ReadSummary(filepath.Dir(entry.Path))
	o.Version, o.Description, o.keywords = app.Version, app.Description, append(app.Categories, app.Title)
	if app.Deprecated {
		o.Description = "(deprecated) " + o.Description
	}
	if err != nil {
		return o, err
	}
	return o, app.CheckOffered()
}

func (o offer) matches(words []string) bool {
	text := strings.ToLower(strings.Join(append([]string{o.Name, o.Repository, o.Description}, o.keywords...), " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
}

func (found offers) Text(w io.Writer) {
	table.Row(w, "NAME", "VERSION", "REPOSITORY", "INSTALLED", "DESCRIPTION")
	for _, o := range found {
		installed := ""
		if o.Installed {
			installed = "yes"
		}
		table.Row(w, o.Name, o.Version, o.Repository, installed, o.Description)
	}
}
