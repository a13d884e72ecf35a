package module

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
)

func searchCommand() *cli.Command {
	return &cli.Command{
		Name: "search", Aliases: []string{"catalog"}, Args: "[WORD...]", Summary: "Search the catalogs for modules that match all the words",
		Example: "module-manager search password", Run: search,
	}
}

func search(_ context.Context, call *cli.Call) error {
	s, err := call.Env.Config.Site()
	if err != nil {
		return err
	}
	entries, unreadable := module.Catalogs(s)
	rows := []*jsondoc.Object{}
	for _, entry := range entries {
		release, err := module.ReadFile(entry.Name, entry.Path)
		description := release.Fields.String("description")
		text := strings.ToLower(strings.Join([]string{
			entry.Name, entry.LegacyName, entry.Repository, entry.Doc.String("category"), entry.Doc.String("stack"), description,
		}, " "))
		if slices.ContainsFunc(call.Args().Slice(), func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) }) {
			continue
		}
		if err != nil {
			description = "cannot be added: " + err.Error()
		}
		_, installed, _ := module.Find(call.Env.Config, entry.Name)
		rows = append(rows, jsondoc.New("name", entry.Name, "version", release.Version(), "repository", entry.Repository, "installed", installed, "description", description))
	}
	err = call.PrintAs(rows, func(w io.Writer) {
		table.Row(w, "NAME", "VERSION", "REPOSITORY", "INSTALLED", "DESCRIPTION")
		for _, row := range rows {
			table.Row(w, row.String("name"), row.String("version"), row.String("repository"), map[bool]string{true: "yes"}[row.Bool("installed", false)], row.String("description"))
		}
	})
	return cmp.Or(err, unreadable)
}
