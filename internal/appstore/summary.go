package appstore

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"mothership/internal/files"
)

// ReadSummary reads only what a search shows of an app, which is much quicker. A file that is out of the ordinary is left to Read.
func ReadSummary(dir string) (App, error) {
	summary := struct {
		Name, Version, Description string
		Short                      string `json:"short_desc"`
		Categories                 []string
		Architectures              []string `json:"supported_architectures"`
		Available, Deprecated      bool
	}{Available: true}
	path, err := Path(dir, ConfigFile)
	if err != nil {
		return App{}, err
	}
	if raw, err := files.Read(path); err != nil || json.Unmarshal(raw, &summary) != nil {
		return Read(dir)
	}
	return App{
		ID: filepath.Base(dir), Title: Printable(summary.Name), Version: Printable(summary.Version),
		Description: Printable(cmp.Or(summary.Short, summary.Description)), Categories: words(summary.Categories),
		Architectures: words(summary.Architectures), Available: summary.Available, Deprecated: summary.Deprecated,
	}, nil
}
