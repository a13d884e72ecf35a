package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mothership/internal/cli"
	"mothership/internal/component"
	"mothership/internal/component/control"
	"mothership/internal/component/observe"
	"mothership/internal/component/process"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/site/local"
	"mothership/internal/site/mask"
	"mothership/internal/site/notice"
	"mothership/internal/site/outbox"
	"mothership/internal/site/repo"
	"mothership/internal/site/runlog"
	"mothership/internal/status"
	"mothership/internal/workload/topology"
)

// An exam is one run of the doctor. It changes nothing.
type exam struct {
	env    local.Env
	site   site.Site
	checks component.Checks
	// hasUnits says that the units run this site at night.
	hasUnits bool
}

func (e *exam) add(area, check string, err error) {
	e.checks = append(e.checks, component.ResultOf(area, check, err))
}

func doctor(ctx context.Context, call *cli.Call) error {
	env := call.Env
	e := &exam{env: env}
	if unit := control.FindUpdateUnit(ctx, env); unit != nil {
		unit.Close()
		e.hasUnits = true
	}
	var err error
	e.site, err = env.Config.Site()
	e.add("config", "settings", call.SettingsErr)
	e.add("config", "site.json", err)
	if err := e.leaveSession(); err != nil {
		return err
	}
	if call.SettingsErr == nil { // or every component would only say the same
		components := control.Components(ctx, env)
		e.add("config", "validates", control.Validate(ctx, env, components).NewErrors(nil))
		e.components(control.Test(ctx, env, components, component.Slice{RuntimeOnly: true}))
		e.devices(ctx)
	}
	e.tools()
	e.flake()
	e.add("sockets", "watcher", e.watcher(ctx))
	e.cluster(ctx)
	e.routes(ctx)
	e.credentials()
	e.registryLogins()
	for _, r := range e.site.Repositories {
		e.add("git", r.Name, e.reach(ctx, r))
	}
	e.add("disk", "space", e.disk())
	e.add("disk", "the config root and the checkouts can be written", e.writable())
	e.backups(ctx)
	if err == nil {
		e.add("timer", "runs the update", e.timer(ctx))
		e.add("migrations", "none is missing", e.migrations(ctx))
	}
	e.add("notices", "have a route (test it with 'update-tappaas notify --test')", notice.CheckRoute(env))
	if waiting := outbox.Read(env.Config).Waiting; waiting > 0 {
		e.add("notices", "are delivered", fmt.Errorf("%d wait in the outbox: 'update-tappaas notify' tries again, and shows why it fails", waiting))
	}
	return call.Finish(e.checks, cli.FailedUnless(len(e.checks.Failures()) == 0))
}

// components keeps the checks that failed, and sums up the rest.
func (e *exam) components(checks component.Checks) {
	total := len(checks)
	failed := slices.DeleteFunc(checks, func(c component.CheckResult) bool { return c.Status != component.Failed })
	if e.checks = append(e.checks, failed...); len(failed) == 0 {
		e.add("components", fmt.Sprintf("none of %d checks fails, including sockets and devices", total), nil)
	}
}

func (e *exam) tools() {
	needed := [][2]string{{"bash", "modules' scripts need"}, {"jq", "migrations need"}}
	if checkout, ok := e.env.ControlPlane(e.site); ok {
		needed = append(needed, [2]string{process.Builder(e.env, checkout.Path), "building the control plane needs"})
	}
	if e.env.Settings.Update.Flake != "" {
		needed = append(needed, [2]string{"nixos-rebuild", "the rebuild needs"})
	}
	if len(e.site.Nodes) > 0 {
		needed = append(needed, [2]string{"ssh", "reaching the nodes needs"})
	}
	for _, tool := range needed {
		_, err := exec.LookPath(tool[0])
		if err != nil {
			err = fmt.Errorf("%s it: install it, or put it on PATH", tool[1])
		}
		e.add("tools", tool[0], cmp.Or(err, e.outsideHome(tool[0])))
	}
}

func (e *exam) watcher(ctx context.Context) error {
	if applied, err := topology.Applied(e.env.Config); len(applied) == 0 {
		return cmp.Or[error](err, component.Absent("no topology needs it"))
	}
	_, err := observe.Watched(ctx, e.env.Settings.RunDir)
	if os.IsTimeout(errors.Unwrap(err)) {
		return errors.New("the watcher runs, but waits for Podman: see 'mothership status'")
	}
	if err != nil {
		return fmt.Errorf("%w; nothing heals containers until you run that command, or 'sudo systemctl start podman-controller-watch'", err)
	}
	return nil
}

// credentials checks the files that the settings name, and those in the home folder that existing sites have.
func (e *exam) credentials() {
	config := e.env.Settings
	paths := []string{config.Notify.SMTPPasswordFile, config.Notify.WebhookTokenFile}
	paths = slices.AppendSeq(paths, maps.Values(config.Git.TokenFiles))
	paths = append(paths, mask.CredentialsFiles(config)...)
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if path != "" {
			e.add("credentials", path, checkSecret(path))
		}
	}
}

func checkSecret(path string) error {
	secret, err := files.ReadText(path)
	if err != nil {
		return fmt.Errorf("%w; create it, readable by this user alone, or correct the settings", err)
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&0o077 != 0 {
		return fmt.Errorf("others may read or change it (mode %o): run 'chmod 600 %s'", info.Mode().Perm(), path)
	}
	if strings.TrimSpace(string(secret)) == "" {
		return errors.New("it is empty: put the credentials in it")
	}
	return nil
}

// reach tries a pull in memory. A held checkout may well be in no state for one, so only its remote is asked.
func (e *exam) reach(ctx context.Context, r site.Repository) error {
	if !files.Exists(r.Path) {
		return fmt.Errorf("%s is missing: run 'mothership site repository reconcile --apply'", r.Path)
	}
	if hold, _ := repo.ReadHold(e.env.Config, r.Name); hold.Active(time.Now()) {
		return repo.Reach(ctx, r)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err := repo.Preview(ctx, r)
	if errors.As(err, new(repo.FetchError)) {
		return fmt.Errorf("%w; if its address has changed, run 'mothership site repository modify %s --url URL'", err, r.Name)
	}
	return err
}

func (e *exam) disk() error {
	const least = 2 << 30 // a build, and the copies of the config that a run makes
	if !files.Exists(e.env.Config.Dir) {
		return component.Absent("there is no config root yet")
	}
	used, size, err := observe.Disk(e.env.Config.Dir)
	if err == nil && size-used < least {
		err = fmt.Errorf("only %d MiB are free for %s: free some, such as with 'nix-collect-garbage' or 'podman image prune'", (size-used)>>20, e.env.Config.Dir)
	}
	return err
}

func (e *exam) timer(ctx context.Context) error {
	runs, err := runlog.ReadStatus(e.env.Config, e.site, time.Now())
	switch {
	case err != nil:
		return err
	case runs.Next == nil:
		return component.Absent("no update is scheduled")
	case !status.HasSystemd():
		const remedy = "this machine has no systemd: have cron or another scheduler start 'update-tappaas run'"
		if runs.Overdue {
			return errors.New("a run is overdue, and " + remedy)
		}
		return component.Absent(remedy)
	case !status.TimerIsActive(ctx):
		return errors.New("update-tappaas.timer is not active: run 'sudo update-tappaas schedule --apply'")
	case runs.Overdue:
		return errors.New("a scheduled run left no result: see 'journalctl -u update-tappaas', and run 'mothership update'")
	}
	return nil
}

// migrations finds those that a module repository ships, and that neither this release nor the site's ledger has.
func (e *exam) migrations(ctx context.Context) error {
	var ours []struct{ Number string }
	if err := control.Ask(ctx, e.env, &ours, "update-tappaas", "migrate", "--list"); err != nil {
		return err
	}
	known := map[string]bool{}
	for _, m := range ours {
		known[m.Number] = true
	}
	ledger, _ := files.ReadText(e.env.Config.Path(site.MigrationsDir, "applied")) // the list has just read it, if there is one
	for line := range strings.Lines(string(ledger)) {
		if words := strings.Fields(line); len(words) > 0 {
			known[words[0]] = true
		}
	}
	var missing []string
	for _, r := range e.site.Trusted() {
		for _, folder := range []string{"migrations", site.InOlderLayout("migrations")} {
			scripts, _ := files.Matching(filepath.Join(r.Path, folder), "[0-9][0-9][0-9][0-9]-*.sh")
			for _, script := range scripts {
				if name := filepath.Base(script); !known[name[:4]] {
					missing = append(missing, r.Name+" ships "+name)
				}
			}
		}
	}
	if missing != nil {
		return fmt.Errorf("%s, which this release lacks, so its modules may expect other config: "+
			"'mothership site repository hold' it until a release has them, or see docs/from-tappaas.md", strings.Join(missing, ", "))
	}
	return nil
}

// cluster is not among the components' checks, since those gate every update, and a cluster that is down must not stop those on Podman.
func (e *exam) cluster(ctx context.Context) {
	if e.env.Settings.Kubernetes.Kubeconfig != "" {
		_, err := observe.Cluster(ctx, e.env, observe.Everything)
		e.add("kubernetes", "the cluster answers, and lists the namespace", err)
	}
}
