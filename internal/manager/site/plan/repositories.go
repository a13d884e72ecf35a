package plan

import (
	"errors"
	"fmt"

	"mothership/internal/engine"
	"mothership/internal/site/repo"
)

// A runPreview is the answer of `update-tappaas run --dry-run`.
type runPreview struct {
	Repositories []repositoryPreview `json:"repositories"`
	Migrations   []struct {
		Name    string `json:"name"`
		Summary string `json:"summary"`
	} `json:"migrations"`
	MigrationsError string           `json:"migrations_error"`
	Order           []releasePreview `json:"order"`
	Warnings        []string         `json:"warnings"`

	err error
}

type repositoryPreview struct {
	Name    string        `json:"name"`
	Note    string        `json:"note"`
	Error   string        `json:"error"`
	Commits []repo.Commit `json:"commits"`
}

type releasePreview struct {
	Module   string `json:"module"`
	Version  string `json:"version"`
	Release  string `json:"release"`
	Incoming bool   `json:"incoming"`
}

func (r runPreview) byModule() map[string]releasePreview {
	releases := map[string]releasePreview{}
	for _, release := range r.Order {
		releases[release.Module] = release
	}
	return releases
}

// repositories has the pulls and the migrations.
func (g gatherer) repositories(run runPreview) (parts []Area) {
	if run.err != nil {
		return []Area{failed(ControlPlane, "", run.err), failed(Modules, "new releases", run.err)}
	}
	for _, r := range run.Repositories {
		parts = append(parts, r.part(r.Name == g.env.Settings.Update.Repository))
	}
	if run.MigrationsError != "" {
		parts = append(parts, failed(ControlPlane, "migrations", errors.New(run.MigrationsError)))
	}
	for _, m := range run.Migrations {
		step := engine.NewStep(engine.Key{Kind: "migration", Name: m.Name}, engine.Update, engine.Describe(engine.Harmless, "migrate the config: %s", m.Summary))
		parts = append(parts, Area{Name: ControlPlane, Steps: []Step{{Step: step, Stops: No, TouchesData: Yes}}})
	}
	return append(parts, Area{Name: Modules, State: Absent, Notes: run.Warnings})
}

func (r repositoryPreview) part(isControlPlane bool) Area {
	part, stops := Area{Name: Modules}, No
	if isControlPlane { // a rebuild of the host may restart its services
		part.Name, stops = ControlPlane, Maybe
	}
	subject := "repository " + r.Name
	switch {
	case r.Error != "":
		part.Errors = []string{about(subject, r.Error)}
	case r.Note != "":
		part.Notes = []string{about(subject, r.Note)}
	case len(r.Commits) > 0:
		text := fmt.Sprintf("pull %s, up to %q", count(len(r.Commits), "commit"), r.Commits[0].Subject)
		step := engine.NewStep(engine.Key{Kind: "repository", Name: r.Name}, engine.Update, engine.Describe("", "%s", text))
		part.Steps = []Step{{Step: step, Stops: stops, TouchesData: No}}
	}
	return part
}
