package podman

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mothership/internal/component/observe"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/module/generation"
	"mothership/internal/module/lifecycle"
	"mothership/internal/site"
	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/tests/harness"
)

// promises hold after each move. Those with atRest need not hold between a kill and its recovery.
var promises = []struct {
	check  func(m *model, now reality) error
	atRest bool
}{
	{(*model).watcherHasRecovered, false},
	{(*model).statusIsTrue, false},
	{(*model).okMeansHealthy, false},
	{(*model).eachFaultIsToldOnce, false},
	{(*model).noRowIsGone, false},
	{(*model).editIsKept, false},
	{(*model).appRuns, true},
	{(*model).versionIsTrue, true},
	{(*model).appSeesItsRows, true},
}

// check waits for the promises, since the watcher, or a container that dies, takes a moment.
func (m *model) check() {
	var broken error
	var now reality
	var atRest bool
	if !harness.Within(m.patience(), func() bool {
		atRest, broken = m.isAtRest(), nil
		now = m.observe()
		for _, promise := range promises {
			if broken == nil && (atRest || !promise.atRest) {
				broken = promise.check(m, now)
			}
		}
		return broken == nil && atRest == m.isAtRest()
	}) {
		m.T.Fatalf("%v\nthis runs: %+v", broken, now)
	}
	if !atRest {
		return
	}
	if now.running {
		m.visible, m.imagesGone, m.volumeLost = []rows{readRows(now.folder)}, false, false
		maps.Copy(m.written, m.visible[0]) // a rollback or a backup may have brought lost rows back
		// The owner has been told of it, and cleans up.
		harness.Must(m.T, os.RemoveAll(filepath.Join(now.folder, damageFile)))
		m.mayStayDamaged, m.said, m.mailed = m.diskFull, "", len(m.Read("mail"))
	}
	m.greeting = m.configured().Variables.Greeting
}

// patience is short where nothing acts but the test.
func (m *model) patience() time.Duration {
	if m.watcher == nil {
		return 5 * time.Second
	}
	return 30 * time.Second
}

// watcherHasRecovered excuses a watcher that something hinders, once its failure is on record. It then waits a minute between tries.
func (m *model) watcherHasRecovered(reality) error {
	if m.watcher == nil {
		return nil
	}
	told := lifecycle.ReadState(m.root(), module.Module{Name: "shop"}).At.After(m.watcherStarted)
	unfinished := !m.isAtRest()
	if module.IsBusy(m.root(), "shop") || unfinished && !m.watcherIsStuck && (!told || !m.isHindered()) {
		return errors.New("the watcher has not ended the interrupted update")
	}
	m.watcherIsStuck = m.watcherIsStuck || unfinished
	return nil
}

func (m *model) statusIsTrue(now reality) error {
	var list []observe.Workload
	if err := json.Unmarshal([]byte(m.Try("container-manager", "status", "--json").Stdout), &list); err != nil {
		return err
	}
	i := slices.IndexFunc(list, func(w observe.Workload) bool { return w.Name == m.own("@-web") })
	switch {
	case i < 0 || (list[i].State == observe.Running) != now.running:
		return fmt.Errorf("status says %+v", list)
	case m.isAtRest() && list[i].Paused != m.paused:
		return fmt.Errorf("the owner has paused it: %t; status says %+v", m.paused, list[i])
	case m.isAtRest() && now.running && list[i].Image != m.releases[now.release-1].image:
		return fmt.Errorf("status names the image %s", list[i].Image)
	}
	return nil
}

// noRowIsGone counts only the copies that the product lists.
func (m *model) noRowIsGone(reality) error {
	found, journal := rows{}, m.journal()
	for _, folder := range m.volumeFolders() {
		maps.Copy(found, readRows(folder))
	}
	for _, c := range journal.Copies {
		maps.Copy(found, readRows(filepath.Join(journal.Store, c.ID)))
	}
	if gone := m.written.without(found); len(gone) > 0 {
		return fmt.Errorf("%v are in no volume and no copy", gone)
	}
	return nil
}

func (m *model) editIsKept(reality) error {
	if got := m.configured().Variables.Greeting; m.greeting != "" && got != m.greeting {
		return fmt.Errorf("the owner wrote the greeting %s, and the config has %s", m.greeting, got)
	}
	return nil
}

func (m *model) appRuns(now reality) error {
	if !now.running && !m.paused && !m.imagesGone && !m.volumeLost {
		return errors.New("the app is down")
	}
	return nil
}

func (m *model) versionIsTrue(now reality) error {
	if !now.running {
		return nil
	}
	r, version := m.releases[now.release-1], fmt.Sprint(now.release)
	entries := m.generations()
	current := slices.IndexFunc(entries, func(e history.Entry) bool { return e.Current })
	switch {
	case r.fault != "":
		return fmt.Errorf("a release runs whose %s", r.fault)
	case !slices.Contains(r.imageIDs, now.image) || r.volume != now.volume:
		return fmt.Errorf("its image or volume is not that of %+v", r)
	case current < 0 || entries[current].Version != version:
		return fmt.Errorf("history says %+v", entries)
	case m.configured().Version != version:
		return fmt.Errorf("the config says version %s", m.configured().Version)
	}
	return nil
}

// appSeesItsRows excuses only a restore that found no room, and said so.
func (m *model) appSeesItsRows(now reality) error {
	if !now.running || m.mayStayDamaged && strings.Contains(m.said+m.Read("mail")[m.mailed:]+m.Read("config/.state/outbox.json"), "NOT restored") {
		return nil
	}
	seen := readRows(now.folder)
	if files.Exists(filepath.Join(now.folder, damageFile)) {
		return errors.New("the app runs on damaged data")
	}
	if !slices.ContainsFunc(m.visible, func(wanted rows) bool { return len(wanted.without(seen)) == 0 }) {
		return fmt.Errorf("the app sees %v, and should see one of %v", seen, m.visible)
	}
	return nil
}

// checkResult compares a night's result with what runs.
func (m *model) checkResult(result runlog.ModuleResult) {
	now := m.observe()
	claimsToRun := result.Action == runlog.Updated || (result.Action == runlog.RolledBack || result.Action == runlog.Held) && !result.Broken
	switch {
	case claimsToRun && (!now.running || fmt.Sprint(now.release) != result.Version):
		m.T.Fatalf("the night says %s, version %s, and this runs: %+v", result.Action, result.Version, now)
	case result.Action == runlog.Updated && (now.release != len(m.releases) || now.greeting != m.configured().Variables.Greeting):
		m.T.Fatalf("the night says updated, and this runs: %+v", now)
	case m.paused && result.Action == runlog.Updated:
		m.T.Fatal("the night has updated a paused topology")
	}
}

// A reality is the app's container, as Podman has it.
type reality struct {
	running                         bool
	release                         int
	greeting, image, volume, folder string
}

func (m *model) observe() reality {
	data := m.inspect("web")
	now := reality{running: data.State.Running, image: data.Image}
	if data.ID == "" {
		return now
	}
	for _, pair := range data.Config.Env {
		switch name, value, _ := strings.Cut(pair, "="); name {
		case "RELEASE":
			now.release, _ = strconv.Atoi(value)
		case "GREETING":
			now.greeting = value
		}
	}
	now.volume, now.folder = data.Mounts[0].Name, data.Mounts[0].Source
	return now
}

func (m *model) root() site.Root { return site.Root{Dir: m.Path("config")} }

// isAtRest reports whether no update is on record as under way.
func (m *model) isAtRest() bool {
	return !lifecycle.HasAttempt(m.root(), "shop") && m.journal().Attempt == nil
}

func (m *model) journal() *history.Journal {
	journal, err := history.Read(m.root(), m.word)
	harness.Must(m.T, err)
	return journal
}

func (m *model) moduleHistory() *generation.History {
	h, err := generation.Read(m.root(), "shop")
	harness.Must(m.T, err)
	return h
}

type shopConfig struct {
	Version   string
	Variables struct{ Greeting string }
}

func (m *model) configured() (config shopConfig) {
	config.Variables.Greeting = "hello"
	harness.Must(m.T, json.Unmarshal([]byte(m.Read("config/shop.json")), &config))
	return config
}

// lacksImage reports whether an image that a release has had is gone.
func (m *model) lacksImage(version string) bool {
	return slices.ContainsFunc(m.releaseOf(version).imageIDs, func(id string) bool {
		status, _ := m.request("GET", "/images/"+id+"/json", nil)
		return status != http.StatusOK
	})
}

// volumeFolders has the folder of each of the app's volumes, by name.
func (m *model) volumeFolders() map[string]string {
	var volumes []struct{ Name, Mountpoint string }
	harness.Must(m.T, json.Unmarshal([]byte(m.call("GET /volumes/json")), &volumes))
	folders := map[string]string{}
	for _, v := range volumes {
		if strings.HasPrefix(v.Name, m.own("@-data")) {
			folders[v.Name] = v.Mountpoint
		}
	}
	return folders
}

// rows is a set of what users have written.
type rows map[string]bool

// readRows finds the rows in all files below a folder.
func readRows(folder string) rows {
	found := rows{}
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "table" || strings.HasPrefix(entry.Name(), "row")) {
			content, _ := os.ReadFile(path) // the watcher may be restoring it; the check is then repeated
			for _, row := range strings.Fields(string(content)) {
				found[row] = true
			}
		}
		return nil
	})
	return found
}

func (r rows) without(others rows) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(row string) bool { return others[row] })
}
