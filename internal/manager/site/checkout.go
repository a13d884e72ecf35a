package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/appstore"
	"mothership/internal/cli"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/repo"
	"mothership/internal/site/runlog"
)

type action = func(context.Context, *cli.Call) error

// exclusively keeps update runs away while a command changes the checkouts that they work from.
func exclusively(do action) action {
	return func(ctx context.Context, call *cli.Call) error {
		if _, err := call.Env.Config.Site(); err != nil {
			return err
		}
		lock, err := runlog.LockOutRuns(call.Env)
		if err != nil {
			return err
		}
		defer lock.Release()
		return inTurn(do)(ctx, call)
	}
}

// inTurn lets one command at a time change checkouts.
func inTurn(do action) action {
	return func(ctx context.Context, call *cli.Call) error {
		if isPreview(call) {
			return do(ctx, call)
		}
		lock, err := files.WaitLock(ctx, call.Env.Config.LockFile("checkouts"), files.Exclusive)
		if err != nil {
			return err
		}
		defer lock.Release()
		return do(ctx, call)
	}
}

func isPreview(call *cli.Call) bool { return call.Name == "reconcile" && !call.Bool("apply") }

// absolute makes an address that is a relative path hold from any folder.
func absolute(address string) string {
	if strings.HasPrefix(address, ".") {
		address, _ = filepath.Abs(address)
	}
	return address
}

func addRepository(ctx context.Context, call *cli.Call) error {
	address := absolute(call.Arg(0))
	if managed := call.String("managed"); !slices.Contains([]string{"", "full", "tracked"}, managed) {
		return cli.Usagef("--managed is full or tracked, not %q", managed)
	}
	entry := jsondoc.New("name", cmp.Or(call.String("name"), repo.NameOf(address)), "url", address, "branch", call.String("branch"))
	if call.IsSet("path") {
		path, _ := filepath.Abs(call.String("path"))
		entry.Set("path", path)
	}
	entry.Set("managed", cmp.Or(call.String("managed"), "full"))
	if call.IsSet("catalog") {
		entry.Set("catalog", call.String("catalog"))
	}
	r, err := follow(ctx, call.Env, entry)
	if err != nil {
		return err
	}
	modules, err := module.Catalog(r)
	if err != nil {
		call.Env.Log.Warnf("%s", err)
	}
	return call.Printf("added %s, branch %s, in %s; modules in its catalog: %d", r.Name, r.Branch, r.Path, len(modules))
}

// vacant refuses a repository whose name or folder is taken.
func vacant(env local.Env, doc *jsondoc.Object, r site.Repository) error {
	for _, entry := range doc.Objects("repositories") {
		if other := env.Config.Repository(entry); other.Name == r.Name || other.Path == r.Path {
			return fmt.Errorf("site.json already lists %q, in %s: give another --name to 'mothership site repository add'", other.Name, other.Path)
		}
	}
	return nil
}

// obtain clones the repository of a new entry of doc, or takes over a checkout of it that is already in place, and completes the entry.
func obtain(ctx context.Context, env local.Env, doc, entry *jsondoc.Object) (r site.Repository, err error) {
	r = env.Config.Repository(entry)
	if err := cmp.Or(site.CheckName("repository", r.Name), vacant(env, doc, r)); err != nil {
		return r, err
	}
	r.Branch, err = repo.Obtain(ctx, r)
	entry.Set("branch", r.Branch)
	entry.Set("path", r.Path)
	if r.IsStore() { // on record, so that no later commit can make it a repository whose scripts run
		entry.Set("catalog", appstore.Folder)
	}
	return r, err
}

// follow obtains a repository, and lists it in site.json.
func follow(ctx context.Context, env local.Env, entry *jsondoc.Object) (r site.Repository, err error) {
	s, err := env.Config.Site()
	if err == nil {
		r, err = obtain(ctx, env, s.Doc, entry)
	}
	if err != nil {
		return r, err
	}
	return r, env.Config.Edit(ctx, site.SiteFile, func(doc *jsondoc.Object) error {
		err := vacant(env, doc, r)
		doc.Set("repositories", append(doc.Array("repositories"), entry))
		return err
	})
}

func modifyRepository(ctx context.Context, call *cli.Call) error {
	r, err := named(call)
	if err != nil {
		return err
	}
	given := map[string]string{"url": absolute(call.String("url")), "branch": call.String("branch")}
	r.URL, r.Branch = cmp.Or(given["url"], r.URL), cmp.Or(given["branch"], r.Branch)
	synced, err := repo.Sync(ctx, r, repo.SyncOptions{Force: call.Bool("force")})
	if err != nil {
		return fmt.Errorf("repository %q is unchanged: %w", r.Name, err)
	}
	err = call.Env.Config.Edit(ctx, site.SiteFile, func(doc *jsondoc.Object) error {
		for _, entry := range doc.Objects("repositories") {
			for _, key := range []string{"url", "branch"} {
				if entry.String("name") == r.Name && given[key] != "" {
					entry.Set(key, given[key])
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	message := fmt.Sprintf("%s is at %s", r.Name, repo.Short(synced.To))
	if synced.SavedOn != "" {
		message += "; the commits left behind are on branch " + synced.SavedOn
	}
	return call.Printf("%s", message)
}

func deleteRepository(ctx context.Context, call *cli.Call) error {
	r, err := named(call)
	if err != nil {
		return err
	}
	modules, _, err := module.List(call.Env.Config)
	if err != nil {
		return err
	}
	var users []string
	for _, m := range modules {
		if strings.HasPrefix(m.Source()+"/", r.Path+"/") {
			users = append(users, m.Name)
		}
	}
	if users != nil && !call.Bool("force") {
		return fmt.Errorf("modules come from %q and would get no more updates: %s. Delete them first, or pass --force", r.Name, finding.Some(users))
	}
	err = call.Env.Config.Edit(ctx, site.SiteFile, func(doc *jsondoc.Object) error {
		doc.Set("repositories", slices.DeleteFunc(doc.Array("repositories"), func(item any) bool {
			entry, _ := item.(*jsondoc.Object)
			return entry.String("name") == r.Name
		}))
		return nil
	})
	if err = errors.Join(err, repo.ReleaseHold(call.Env.Config, r.Name)); err != nil {
		return err
	}
	return call.Printf("%s is no longer followed; its checkout remains in %s", r.Name, r.Path)
}

type missingCheckouts struct {
	Missing []string `json:"missing"`
	Cloned  bool     `json:"cloned"`
}

func (m missingCheckouts) Text(w io.Writer) {
	switch names := strings.Join(m.Missing, ", "); {
	case names == "":
		fmt.Fprintln(w, "every repository has its checkout")
	case m.Cloned:
		fmt.Fprintln(w, "cloned:", names)
	default:
		fmt.Fprintf(w, "missing: %s; clone with --apply\n", names)
	}
}

func reconcileRepositories(ctx context.Context, call *cli.Call) error {
	result, err := cloneMissing(ctx, call)
	if err != nil {
		return err
	}
	return call.Finish(result, result.status())
}

func (m missingCheckouts) status() int { return cli.PendingIf(len(m.Missing) > 0 && !m.Cloned) }

func cloneMissing(ctx context.Context, call *cli.Call) (missingCheckouts, error) {
	s, err := call.Env.Config.Site()
	if err != nil {
		return missingCheckouts{}, err
	}
	result := missingCheckouts{Missing: []string{}, Cloned: call.Bool("apply")}
	for _, r := range s.Repositories {
		if files.Exists(r.Path) {
			continue
		}
		if result.Missing = append(result.Missing, r.Name); result.Cloned {
			_, problem := repo.Obtain(ctx, r)
			err = errors.Join(err, problem)
		}
	}
	return result, err
}
