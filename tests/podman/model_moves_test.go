package podman

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"mothership/internal/site/runlog"
	"mothership/internal/workload/history"
	"mothership/tests/harness"
)

// A move is something that happens to the site. It acts, and tells the model what the owner may expect from now on.
type move struct {
	name string
	// weight is how often it is drawn, against the others.
	weight int
	// do takes all its choices from variant, a number below 1024.
	do func(m *model, variant int)
	// when is nil for a move that is always possible.
	when func(m *model) bool
}

func (candidate move) isPossible(m *model) bool { return candidate.when == nil || candidate.when(m) }

var moves = []move{
	{"write", 8, (*model).write, func(m *model) bool { return m.observe().running }},
	{"night", 10, (*model).night, nil},
	{"publish good", 8, (*model).publishGood, (*model).hasSeenLatest},
	{"publish bad", 4, (*model).publishBad, (*model).hasSeenLatest},
	{"publish damaging", 8, (*model).publishDamaging, (*model).hasSeenLatest},
	{"publish renaming", 4, (*model).publishRenaming, (*model).hasSeenLatest},
	{"edit the config", 3, (*model).editConfig, nil},
	{"reconcile", 2, (*model).reconcile, nil},
	{"roll back", 4, (*model).rollBack, (*model).hasGenerations},
	{"kill a night", 16, killed((*model).night), func(m *model) bool { return m.observe().release != len(m.releases) || !m.isAtRest() }},
	{"kill a reconcile", 4, killed((*model).reconcile), func(m *model) bool { return m.observe().greeting != m.greeting }},
	{"kill a rollback", 4, killed((*model).rollBack), (*model).hasGenerations},
	{"recover", 6, (*model).recover, func(m *model) bool { return !m.isAtRest() }},
	{"pause", 1, (*model).pause, func(m *model) bool { return !m.paused }},
	{"resume", 6, (*model).resume, func(m *model) bool { return m.paused || m.journal().Attempt != nil }},
	{"prune images", 2, (*model).pruneImages, nil},
	{"lose a volume", 1, (*model).loseVolume, func(m *model) bool { return m.observe().volume != "" }},
	{"fill the disk", 2, (*model).fillDisk, func(m *model) bool { return !m.diskFull && realSocket == "" }},
	{"free the disk", 6, (*model).freeDisk, func(m *model) bool { return m.diskFull }},
	{"restart the watcher", 2, (*model).restartWatcher, nil},
	{"cut the mail", 3, (*model).cutMail, func(m *model) bool { return !m.mailDown }},
	{"restore the mail", 4, (*model).restoreMail, func(m *model) bool { return m.mailDown }},
	{"freeze Podman", 2, (*model).freezePodman, (*model).isAtRest},
	{"break a service", 6, (*model).breakCanary, func(m *model) bool { return m.canary == sound }},
	{"mend the service", 8, (*model).mendCanary, func(m *model) bool { return m.canary == brokenSeen }},
	{"stop the watcher", 2, (*model).stopWatcher, func(m *model) bool { return m.watcher != nil }},
}

// killed kills a move's command at a call to Podman. Odd variants count the calls that only read too.
// A command with fewer calls gets to its end.
func killed(do func(*model, int)) func(*model, int) {
	return func(m *model, variant int) {
		reads, points := variant%2 == 1, 40
		if reads {
			points = 150
		}
		m.wire.reads.Store(reads)
		m.wire.arm(int32(1 + variant/2%points))
		do(m, variant/7)
	}
}

// command runs a command of the owner's or the timer's. Its status is -1 if it was killed.
func (m *model) command(line string) harness.Output {
	words := strings.Fields(m.own(line))
	m.unsure = m.unsure || words[0] != "container-manager" || m.journal().Attempt != nil
	var stdout, stderr strings.Builder
	cmd := m.Command(words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that the tripwire counts its calls
	started := make(chan struct{})
	m.wire.trip = func() {
		m.wire.down.Store(true)
		<-started
		_ = cmd.Process.Kill()
	}
	harness.Must(m.T, cmd.Start())
	close(started)
	_ = cmd.Wait()
	m.wire.settle()
	m.wire.down.Store(false)
	out := harness.Output{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
	m.said += fmt.Sprintf("$ %s\n%s\n", line, strings.Join(strings.Fields(out.String()), " "))
	return out
}

// write adds a row to the app's data: at the end of a file, or as a new file.
func (m *model) write(variant int) {
	row := fmt.Sprint("row", len(m.story))
	name := []string{"table", row}[variant%2]
	file, err := os.OpenFile(filepath.Join(m.observe().folder, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	harness.Must(m.T, err)
	defer file.Close()
	_, err = fmt.Fprintln(file, row)
	harness.Must(m.T, err)
	m.written[row] = true
	if m.isAtRest() { // otherwise a rollback may set it aside
		m.visible[0][row] = true
	}
}

func (m *model) night(variant int) {
	m.latest().seen = true
	out := m.command("update-tappaas run --json")
	if out.Status < 0 {
		return
	}
	var run runlog.Result
	harness.Must(m.T, json.Unmarshal([]byte(out.Stdout), &run))
	i := slices.IndexFunc(run.Modules, func(r runlog.ModuleResult) bool { return r.Module == "shop" })
	if i < 0 {
		m.T.Fatal("the night says nothing of the module")
	}
	result := run.Modules[i]
	m.checkResult(result)
	m.noteNight(result)
	if result.Action == runlog.Updated || m.latest().fault != "" || m.heldByOwner || m.diskFull {
		m.nights = 0
		return
	}
	if result.Action == runlog.Held && strings.Contains(result.Reason, "interrupted") { // kills hold even a good release
		m.check()
		m.command("module-manager update shop --force")
		return
	}
	if m.nights++; m.nights >= 2 {
		m.check()
		m.runRemedy(result.Reason, variant)
	}
}

var printedCommand = regexp.MustCompile(`'((?:module-manager|container-manager|mothership) [^']+)'`)

// runRemedy does what the night has advised. The owner keeps the data where a command offers that, or has a backup.
func (m *model) runRemedy(advice string, variant int) {
	var offered []string
	for _, match := range printedCommand.FindAllStringSubmatch(advice, -1) {
		offered = append(offered, match[1])
	}
	// A pause, a lost volume and a renamed volume each need one.
	if m.remedies++; len(offered) == 0 || m.remedies > 4 {
		m.T.Fatalf("release %d is good, and is not installed after two nights and %d remedies: %s", len(m.releases), m.remedies-1, advice)
	}
	remedy := offered[0]
	switch lost := regexp.MustCompile(`volume (\S+) has vanished`).FindStringSubmatch(advice); {
	case strings.Contains(remedy, " resume "):
		m.paused = false
	case lost != nil && m.backups[lost[1]] == nil:
		m.T.Fatalf("nobody has removed that volume: %s", advice)
	case lost != nil && variant%2 == 0:
		m.call(fmt.Sprintf(`POST /volumes/create {"Name": %q}`, lost[1]))
		table := strings.Join(slices.Sorted(maps.Keys(m.backups[lost[1]])), "\n") + "\n"
		harness.Must(m.T, os.WriteFile(filepath.Join(m.volumeFolders()[lost[1]], "table"), []byte(table), 0o644))
		m.restored[lost[1]] = true
		if m.volumeLost {
			m.visible = []rows{m.backups[lost[1]]}
		}
	case lost != nil:
		remedy = offered[slices.IndexFunc(offered, func(command string) bool { return strings.HasSuffix(command, "--start-empty") })]
	case strings.HasSuffix(remedy, "--adopt") && m.restored[m.latest().volume]: // it is the owner's, with the rows of its backup
		m.visible = []rows{readRows(m.volumeFolders()[m.latest().volume])}
	}
	if m.command(remedy).Status != 0 {
		m.T.Fatalf("the printed remedy has failed: %s", remedy)
	}
	m.nights = 0
}

func (m *model) editConfig(int) {
	var config map[string]any
	harness.Must(m.T, json.Unmarshal([]byte(m.Read("config/shop.json")), &config))
	m.greeting = fmt.Sprint("hello", len(m.story))
	config["variables"] = map[string]string{"greeting": m.greeting}
	text, err := json.MarshalIndent(config, "", "  ")
	harness.Must(m.T, err)
	m.Write("config/shop.json", string(text)+"\n")
}

func (m *model) reconcile(int) {
	out := m.command("module-manager reconcile shop --apply")
	if out.Status > 0 && !m.isHindered() {
		m.T.Fatal("nothing is in the way, and the reconcile has failed")
	}
	if now := m.observe(); out.Status == 0 && !m.paused && (!now.running || now.greeting != m.configured().Variables.Greeting) {
		m.T.Fatalf("the reconcile has succeeded, and this runs: %+v", now)
	}
}

// isHindered reports whether a command has a reason to fail that the owner has made.
func (m *model) isHindered() bool {
	return m.paused || m.diskFull || m.imagesGone || m.volumeLost
}

func (m *model) generations() (entries []history.Entry) {
	harness.Must(m.T, json.Unmarshal([]byte(m.Run("module-manager", "history", "shop", "--json").Stdout), &entries))
	return entries
}

func (m *model) hasGenerations() bool { return len(m.moduleHistory().Generations) > 1 }

// rollBack goes to any other generation, with its data or without.
func (m *model) rollBack(variant int) {
	others := slices.DeleteFunc(m.generations(), func(e history.Entry) bool { return e.Current })
	target, keepData := others[variant%len(others)], variant%5 == 4
	line := fmt.Sprint("module-manager rollback shop --yes --to ", target.Generation)
	promised, volume := m.visible, m.releaseOf(target.Version).volume
	if keepData {
		line += " --keep-data"
	} else if target.Data != nil {
		promised = []rows{readRows(filepath.Join(m.journal().Store, target.Data.ID, volume))}
	}
	left, wasAtRest := m.observe(), m.isAtRest()
	leftRows := readRows(left.folder)
	out := m.command(line)
	switch {
	case out.Status < 0:
		m.visible, m.greeting, m.heldByOwner = slices.Concat(m.visible, promised), "", true
	case out.Status == 0 && !m.paused:
		m.visible, m.greeting, m.heldByOwner = promised, "", true
		if now := m.observe(); !now.running || fmt.Sprint(now.release) != target.Version {
			m.T.Fatalf("the rollback to version %s has succeeded, and this runs: %+v", target.Version, now)
		}
		if gone := leftRows.without(readRows(left.folder)); wasAtRest && left.volume != volume && len(gone) > 0 {
			m.T.Fatalf("the rollback has taken %v from %s, which version %s does not use", gone, left.volume, target.Version)
		}
	case !m.isHindered() && !printedCommand.MatchString(out.Stdout+out.Stderr) && !m.lacksImage(target.Version):
		m.T.Fatal("nothing is in the way, and the rollback has failed")
	}
}

// recover is what the failure unit does after a kill.
func (m *model) recover(int) {
	m.command("module-manager recover shop")
	if !m.isAtRest() && !m.isHindered() {
		m.T.Fatal("nothing is in the way, and the interrupted update has not ended")
	}
}

func (m *model) pause(int) {
	m.paused = m.command("container-manager pause @").Status == 0
	if !m.paused && m.isAtRest() {
		m.T.Fatal("no update is under way, and the pause is refused")
	}
}

func (m *model) resume(int) {
	if m.command("container-manager resume @").Status == 0 {
		m.paused = false
	} else if m.isAtRest() {
		m.T.Fatal("no update is under way, and the resume is refused")
	}
}

// pruneImages is 'podman image prune', at times with --all. The latest release's image can then be pulled again.
func (m *model) pruneImages(variant int) {
	if realSocket != "" {
		m.call("POST /images/prune")
		return
	}
	all := variant%4 == 3
	m.sim.PruneImages(all)
	m.imagesGone = m.imagesGone || all && !m.isAtRest()
	if m.lacksImage(fmt.Sprint(len(m.releases))) {
		m.buildImage()
	}
}

// loseVolume removes the app's volume, with its containers. The rows in it may be gone for good.
func (m *model) loseVolume(int) {
	now := m.observe()
	lost := readRows(now.folder)
	m.call("DELETE /volumes/" + now.volume + "?force=true")
	maps.DeleteFunc(m.written, func(row string, _ bool) bool { return lost[row] })
	m.backups[now.volume], m.visible, m.volumeLost, m.remedies = lost, []rows{{}}, true, 0
}

// nearlyFull is the size of the largest file that fits on a disk which is nearly full.
const nearlyFull = 20_000

func (m *model) fillDisk(variant int) {
	m.sim.LimitCopier([]uint64{1, nearlyFull}[variant%2])
	m.diskFull, m.mayStayDamaged = true, true
}

func (m *model) freeDisk(int) {
	m.sim.LimitCopier(0)
	m.diskFull = false
}

func (m *model) restartWatcher(int) {
	if m.watcher != nil {
		m.stopWatcher(0)
	}
	m.watcherIsStuck, m.watcherStarted = false, time.Now()
	m.watcher = m.watch()
}

func (m *model) stopWatcher(int) {
	harness.Must(m.T, m.watcher.Kill())
	_, _ = m.watcher.Wait()
	m.watcher = nil
}
