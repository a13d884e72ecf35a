package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
	"mothership/internal/tool/update/migrate"
	"mothership/internal/tool/update/sweep"
)

// A Preview is what a run would do.
type Preview struct {
	Repositories []RepositoryPreview `json:"repositories"`
	Migrations   []migrate.Migration `json:"migrations"`
	// MigrationsError says why the pending migrations are unknown.
	MigrationsError string          `json:"migrations_error,omitempty"`
	Order           []ModulePreview `json:"order"`
	LeftOut         []ModulePreview `json:"left_out"`
	Warnings        []string        `json:"warnings"`
	// Problems would make the run fail.
	Problems []string `json:"problems"`

	whole bool
}

// A RepositoryPreview lists the commits that a pull would bring.
type RepositoryPreview struct {
	Name    string        `json:"name"`
	Note    string        `json:"note,omitempty"`
	Commits []repo.Commit `json:"commits"`
	// Error says why it cannot be pulled.
	Error string `json:"error,omitempty"`
}

// A ModulePreview is one module's place in the sweep.
type ModulePreview struct {
	Module  string `json:"module"`
	Version string `json:"version,omitempty"`
	Release string `json:"release,omitempty"`
	Note    string `json:"note,omitempty"`
	// Incoming says that the pull would change a file in the module's folder.
	Incoming bool `json:"incoming,omitempty"`
}

// PreviewRun looks ahead at a whole run, with the releases and migrations that a pull would bring. It changes nothing.
func PreviewRun(ctx context.Context, env local.Env, s site.Site, noPull bool) (*Preview, error) {
	p := &Preview{whole: true}
	incoming := p.addRepositories(ctx, env, s, noPull)
	set := migrate.Current(env, s)
	if r, ok := env.ControlPlane(s); ok && incoming[r.Path].Commits != nil {
		if folder := incoming[r.Path].Folder(migrate.Folder); folder != nil {
			scripts := fstest.MapFS{}
			for name, content := range folder {
				scripts[name] = &fstest.MapFile{Data: content}
			}
			set = migrate.Of(scripts)
		}
	}
	var err error
	if p.Migrations, err = set.Pending(env.Config); err != nil {
		p.MigrationsError = err.Error()
		p.Problems = append(p.Problems, err.Error())
	}
	return p, p.addSweep(env, s, incoming)
}

// incomingByCheckout holds what a pull would bring, by the path of each checkout.
type incomingByCheckout map[string]repo.Incoming

// read returns a file as it would be after the pull.
func (all incomingByCheckout) read(path string) ([]byte, error) {
	for checkout, in := range all {
		if relative, ok := strings.CutPrefix(path, checkout+"/"); ok {
			if content, found := in.File(relative); found {
				return content, nil
			}
		}
	}
	return files.Read(path)
}

func (all incomingByCheckout) changes(dir string) bool {
	for checkout, in := range all {
		if relative, ok := strings.CutPrefix(dir+"/", checkout+"/"); ok && in.Changes(relative) {
			return true
		}
	}
	return false
}

// addRepositories asks the remotes side by side.
func (p *Preview) addRepositories(ctx context.Context, env local.Env, s site.Site, noPull bool) incomingByCheckout {
	p.Repositories = make([]RepositoryPreview, len(s.Repositories))
	fetched := make([]repo.Incoming, len(s.Repositories))
	var fetches sync.WaitGroup
	for i, r := range s.Repositories {
		fetches.Go(func() { p.Repositories[i], fetched[i] = previewPull(ctx, env, r, noPull) })
	}
	fetches.Wait()
	incoming := incomingByCheckout{}
	for i, r := range s.Repositories {
		incoming[r.Path] = fetched[i]
		if problem := p.Repositories[i].Error; problem != "" {
			p.Problems = append(p.Problems, fmt.Sprintf("repository %q: %s", r.Name, problem))
		}
	}
	return incoming
}

func previewPull(ctx context.Context, env local.Env, r site.Repository, noPull bool) (RepositoryPreview, repo.Incoming) {
	if hold, _ := repo.ReadHold(env.Config, r.Name); hold.Active(time.Now()) {
		return RepositoryPreview{Name: r.Name, Note: hold.String()}, repo.Incoming{}
	}
	if pin, _ := module.SitePin(env.Config, time.Now()); pin != nil { // the sweep's plan reports pins that cannot be read
		return RepositoryPreview{Name: r.Name, Note: "the site is " + pin.String()}, repo.Incoming{}
	}
	if noPull {
		return RepositoryPreview{Name: r.Name, Note: "not pulled"}, repo.Incoming{}
	}
	in, err := repo.Preview(ctx, r)
	if err != nil {
		return RepositoryPreview{Name: r.Name, Note: "cannot be pulled", Error: err.Error()}, repo.Incoming{}
	}
	return RepositoryPreview{Name: r.Name, Commits: in.Commits}, in
}

// PreviewSweep looks ahead at a sweep alone. It changes nothing.
func PreviewSweep(env local.Env, s site.Site) (*Preview, error) {
	p := &Preview{}
	return p, p.addSweep(env, s, nil)
}

func (p *Preview) addSweep(env local.Env, s site.Site, incoming incomingByCheckout) error {
	plan, err := sweep.NewPlan(env.Config, s, incoming.read)
	p.Warnings = plan.Warnings
	for _, step := range plan.Steps {
		name := step.Module.Name
		dir, unknown := step.Module.Dir(s)
		p.Order = append(p.Order, ModulePreview{
			Module: name, Version: plan.Versions[name], Release: step.Module.Version(),
			Note: lifecycle.Condition(env.Config, name), Incoming: unknown == nil && incoming.changes(dir),
		})
	}
	for _, m := range plan.Outside {
		if m.IsFailure() {
			p.Problems = append(p.Problems, m.Module+": "+m.Reason)
		} else {
			p.LeftOut = append(p.LeftOut, ModulePreview{Module: m.Module, Version: m.Version, Note: m.Reason})
		}
	}
	return err
}

// Text prints the preview.
func (p *Preview) Text(w io.Writer) {
	for _, r := range p.Repositories {
		fmt.Fprintf(w, "Repository %s: %s\n", r.Name, cmp.Or(r.Note, fmt.Sprint("incoming commits: ", len(r.Commits))))
		for _, commit := range r.Commits {
			fmt.Fprintf(w, "  %s %s\n", commit.Hash, commit.Subject)
		}
	}
	if p.whole {
		fmt.Fprintln(w, "Pending migrations:", len(p.Migrations))
	}
	for _, m := range p.Migrations {
		fmt.Fprintf(w, "  %s\t%s\n", m.Name, m.Summary)
	}
	fmt.Fprintln(w, "Modules, in order:", len(p.Order))
	for i, m := range p.Order {
		version := m.Version
		if m.Release != m.Version {
			version += " -> " + m.Release
		}
		fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("  %d.\t%s\t%s\t%s", i+1, m.Module, version, m.Note), "\t"))
	}
	for _, m := range p.LeftOut {
		fmt.Fprintf(w, "Skipped: %s: %s\n", m.Module, m.Note)
	}
	for _, warning := range p.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	for _, problem := range p.Problems {
		fmt.Fprintln(w, "Would fail:", problem)
	}
	fmt.Fprintln(w, "Nothing was changed.")
}
