package podman

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"mothership/internal/component/observe"
	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

// job is a node whose container ends when the test says so, with endJob. first is a command of the real shell, and spec holds further fields.
func (f *fixture) job(id, first, spec string, dependsOn ...string) string {
	f.Write("control/keep", "")
	harness.Must(f.T, os.Chmod(f.Dir, 0o755)) // for a rootless Podman
	script := `trap 'exit 0' TERM; echo started; ` + first + ` until test -s $EXIT_FILE; do sleep 0.05; done; exit $(cat $EXIT_FILE)`
	spec = fmt.Sprintf(`command: [sh, -c, %q], env: {EXIT_FILE: /control/%s}, bindMounts: {/control: "%s:ro"}, %s`, script, id, f.Path("control"), spec)
	return strings.Replace(app(id, spec, dependsOn...), "container:app", "container:job", 1)
}

// endJob makes each run of a job end with a status, from now on. With "", runs do not end.
func (f *fixture) endJob(id, status string) {
	f.Write("control/next", status)
	harness.Must(f.T, os.Rename(f.Path("control/next"), f.Path("control/"+id)))
}

func (f *fixture) jobState(id string) (job observe.Job) {
	f.T.Helper()
	harness.Must(f.T, json.Unmarshal([]byte(f.Run("container-manager", "jobs", f.word, id, "--json").Stdout), &job))
	return job
}

func (f *fixture) hasRuns(id string, want int) {
	f.T.Helper()
	if job := f.jobState(id); len(job.Runs) != want {
		f.T.Fatalf("want %d runs of %+v", want, job)
	}
}

// inBackground starts a command line, and returns a function that waits for its success.
func (f *fixture) inBackground(line string) (await func()) {
	cmd := f.Start("sh", "-c", f.own(line)+" >background.log 2>&1; echo $? >background.status")
	return func() {
		f.T.Helper()
		harness.Eventually(f.T, cmd.String()+" ends", func() bool { return f.Read("background.status") != "" })
		if f.Read("background.status") != "0\n" {
			f.T.Fatal(f.Read("background.log"))
		}
		f.remove("background.status")
	}
}

// waitsForJob requires that a command line, given while a job of the module shop runs, waits for that job and then succeeds.
func (f *fixture) waitsForJob(id, line string) {
	f.T.Helper()
	f.endJob(id, "")
	run := f.Start("mothership", "run", "shop", id)
	harness.Eventually(f.T, "the job runs", func() bool { return f.jobState(id).Running != nil })
	f.Write("background.log", "")
	ended := f.inBackground(line)
	harness.Eventually(f.T, line+" waits", func() bool { return strings.Contains(f.Read("background.log"), "waiting for the job") })
	f.endJob(id, "0")
	ended()
	_, _ = run.Process.Wait()
	if last := f.jobState(id).Runs[0]; last.Outcome != observe.RunSucceeded {
		f.T.Fatalf("%s: %+v", line, last)
	}
}

// killChildren kills the programs that a process of this test has started.
func (f *fixture) killChildren(parent int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, err := strconv.Atoi(child)
			harness.Must(f.T, err)
			harness.Must(f.T, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
}

func TestAJobRunsBeforeItsDependantAndNeverToHeal(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	release := func(version string) {
		f.topology(app("db", ""), f.job("migrate", "", "", "db"), app("web", "env: {V: "+version+"}", "migrate"))
	}
	release("1")
	applied := f.inBackground("container-manager apply t.yaml --settle 0s")
	f.awaitRunning("migrate")
	if f.inspect("web").ID != "" {
		t.Fatal("web has not waited for the job")
	}
	f.endJob("migrate", "0")
	applied()
	f.apply("no changes")
	f.manager(0, "status", "@-migrate finished")

	// A pruned job is no drift, and neither healing nor a restart runs it.
	f.call("DELETE /containers/@-migrate")
	f.manager(0, "plan t.yaml", "no changes")
	f.watch()
	f.heals("web", "DELETE /containers/@-web?force=true")
	f.manager(0, "restart @")
	f.manager(1, "restart @ migrate", "is a job")
	f.hasRuns("migrate", 1)
	if now := f.state(); !now.OK || len(now.Jobs) != 1 {
		t.Fatalf("%+v", now)
	}

	// The old dependant is stopped while the job runs for the new one.
	f.endJob("migrate", "")
	release("2")
	f.manager(2, "plan t.yaml", "it runs before @-web")
	applied = f.inBackground("container-manager apply t.yaml --settle 0s")
	f.awaitRunning("migrate")
	if f.inspect("web").State.Running {
		t.Fatal("the old web serves during the job")
	}
	f.endJob("migrate", "0")
	applied()
	f.hasRuns("migrate", 2)
}

func TestAJobThatFailsAtFirstIsNotRetried(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	f.topology(app("db", ""), f.job("migrate", "", "", "db"), app("web", "", "migrate"))
	f.endJob("migrate", "3")
	f.manager(1, "apply t.yaml", "the job failed: it ended with status 3", "@-migrate | started", "it waits for @-migrate")
	f.watch()
	f.endJob("migrate", "0")
	f.heals("db", "POST /containers/@-db/kill") // so the watcher has made a pass
	f.hasRuns("migrate", 1)
	if p := f.problemOf(problem.ContainersDown); f.inspect("web").ID != "" || !strings.Contains(fmt.Sprint(p.Output), "started") {
		t.Fatalf("%+v", p)
	}
	f.manager(0, "run @", "@-migrate: ok")
	f.awaitRunning("web")
	f.hasRuns("migrate", 2)
}

func TestAJobThatFailsRollsTheReleaseBackWithItsData(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	f.importImage("localhost/@:2")
	if realSocket == "" {
		f.sim.OnStart(f.own("localhost/@:2"), func(folders map[string]string) string {
			_ = os.Remove(filepath.Join(folders["/data"], "rows"))
			return "dropped the rows\n"
		})
	}
	f.Write("data/rows", "all rows")
	release := func(version, migration string) {
		image, data := `image: "localhost/@:`+version+`", `, fmt.Sprintf(`/data: "%s:snapshot"`, f.Path("data"))
		migrate := strings.Replace(f.job("migrate", migration, image), "bindMounts: {", "bindMounts: {"+data+", ", 1)
		f.release(version, migrate, app("web", image+"bindMounts: {"+data+"}", "migrate"))
	}
	release("1", "")
	f.endJob("migrate", "0")
	f.installShop()
	web := f.inspect("web").ID

	release("2", "rm /data/rows; echo dropped the rows;")
	f.endJob("migrate", "3") // the earlier job would fail too, if the way back ran it
	f.door(2, "update shop", "the job failed: it ended with status 3", "dropped the rows", "rolled back to version 1")
	if now := f.inspect("web"); f.Read("data/rows") != "all rows" || now.ID != web || !now.State.Running {
		t.Fatal(f.Read("data/rows"), now.State)
	}
	f.hasRuns("migrate", 2)
	if f.problemOf(problem.JobFailed) != nil || f.problemOf(problem.ContainersDown) != nil {
		t.Fatalf("%+v", f.state())
	}
}

func TestTheJobOfAKilledApplyIsAwaitedAndNotRepeated(t *testing.T) {
	f := newFixture(t, "")
	f.topology(f.job("migrate", "", ""), app("web", "", "migrate"))
	apply := f.Start("container-manager", "apply", "t.yaml")
	f.awaitRunning("migrate")
	first := f.inspect("migrate").ID
	f.killChildren(apply.Process.Pid)
	_, _ = apply.Process.Wait()
	f.topology(f.job("migrate", "", ""), app("web", "", "migrate"), app("bystander", "")) // when that runs, the next apply has made its plan
	f.manager(2, "plan t.yaml", "it has been started already")
	applied := f.inBackground("container-manager apply t.yaml --settle 0s")
	f.awaitRunning("bystander")
	f.endJob("migrate", "0")
	applied()
	if f.inspect("migrate").ID != first || !f.inspect("web").State.Running {
		t.Fatal(f.Read("background.log"))
	}
}

func TestAJobThatFailedAfterAKillIsNotRepeatedByTheRecovery(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	release := func(version string) {
		f.topology(f.job("migrate", "", ""), app("web", fmt.Sprintf(`env: {V: %s}, volumeMounts: {@-data: /data}`, version), "migrate"), volume)
	}
	release("1")
	f.endJob("migrate", "0")
	f.apply()
	web := f.inspect("web").ID
	release("2")
	f.endJob("migrate", "")
	apply := f.Start("container-manager", "apply", "t.yaml")
	f.awaitRunning("migrate")
	f.killChildren(apply.Process.Pid)
	_, _ = apply.Process.Wait()
	f.endJob("migrate", "3")
	harness.Eventually(t, "the job fails", func() bool { return f.inspect("migrate").State.Status == "exited" })

	f.endJob("migrate", "0") // a second run would pass
	f.editFile(f.own("config/.state/generations/topologies/@.json"), `"trial": ?"\d{4}`, `"trial":"2001`)
	f.watch()
	f.awaitMail("is undone")
	if now, last := f.inspect("web"), f.jobState("migrate").Runs[0]; now.ID != web || !now.State.Running || last.Message != "it ended with status 3" {
		t.Fatal(now.State, last)
	}
}

func TestAJobThatTakesTooLongFails(t *testing.T) {
	f := newFixture(t, "")
	f.topology(f.job("migrate", "", "timeout: 100ms, stopTimeout: 1s"), f.job("tidy", "", `timeout: 100ms, stopTimeout: 1s, schedule: "0 0 29 2 *"`))
	f.manager(1, "apply t.yaml", "it did not end within its timeout of 100ms")
	f.manager(1, "run @ tidy", "it did not end within its timeout of 100ms")
	if f.inspect("migrate").State.Running || f.inspect("tidy").State.Running {
		t.Fatal("a job still runs")
	}
}

func TestAScheduledJobOverlapsNothing(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	release := func(version string) {
		const everySecond = `schedule: "\x40every 1s"` // the fixture takes an at sign for its own word
		f.release(version, app("web", "env: {V: "+version+"}"), f.job("tidy", "", everySecond, "web"))
	}
	release("1")
	f.installShop()
	f.hasRuns("tidy", 0)
	f.manager(0, "status", "@-tidy scheduled")
	watcher := f.watch()
	harness.Eventually(t, "it runs", func() bool { return f.jobState("tidy").Running != nil })
	run := f.untouched("tidy")
	f.door(1, "run shop", "never runs twice at once")

	// Healing goes on meanwhile, and the run outlasts the watcher.
	f.heals("web", "POST /containers/@-web/kill")
	harness.Must(t, watcher.Signal(syscall.SIGKILL))
	_, _ = watcher.Wait()
	f.watch()

	release("2")
	web := f.untouched("web")
	updated := f.inBackground("mothership update shop")
	harness.Eventually(t, "the update waits", func() bool { return strings.Contains(f.Read("background.log"), "waiting for the job") })
	web()
	run()
	f.endJob("tidy", "0")
	updated()
	runs := f.jobState("tidy").Runs
	if first := runs[len(runs)-1]; first.Outcome != observe.RunSucceeded || first.Trigger != observe.BySchedule || first.Output[0] != "started" {
		t.Fatalf("%+v", runs)
	}

	f.endJob("tidy", "")
	f.awaitRunning("tidy")
	f.door(0, "stop shop")
	if job := f.jobState("tidy"); job.Running != nil || !job.Next.IsZero() || job.Failure() != nil {
		t.Fatalf("%+v", job)
	}
	f.door(1, "run shop tidy", "stays stopped")
}

func TestAFailedScheduledJobIsAProblemUntilItSucceeds(t *testing.T) {
	f := newFixture(t, `settle = "0s"`)
	f.release("1", app("web", ""), f.job("tidy", "", `schedule: "0 0 29 2 *"`))
	f.installShop()
	f.endJob("tidy", "4")
	f.editFile(f.own("config/.state/topologies/@.json"), `"since":"\d{4}`, `"since":"2001`) // it has missed several runs
	f.watch()
	f.awaitMail("it ended with status 4")
	f.hasRuns("tidy", 1)
	f.door(0, "jobs shop", "FAILED: it ended with status 4")
	f.door(0, "jobs shop tidy", "by schedule", "| started")
	f.door(0, "module test shop")
	p := f.problemOf(problem.JobFailed)
	if !p.IsFault() || f.problemOf(problem.ContainersDown) != nil {
		t.Fatalf("%+v", f.state())
	}
	f.endJob("tidy", "0")
	f.Run("sh", "-c", p.Next)
	if now := f.state(); !now.OK {
		t.Fatalf("%+v", now)
	}
	f.awaitMail("recovered")
}

func TestATrialCopyRunsNoScheduledJob(t *testing.T) {
	needsReal(t)
	f := newFixture(t, `settle = "0s"`)
	const client = `command: [sh, -c, "touch /data/client; trap exit TERM; sleep 86400 & wait"], networkMode: "container:vpn", `
	asJob := func(node string) string { return strings.Replace(node, "container:app", "container:job", 1) }
	release := func(version, migration string) {
		f.release(version, volume, asJob(app("migrate", `volumeMounts: {@-data: /data}, command: [sh, -c, "`+migration+`"]`)),
			app("vpn", `health: {command: [test, -e, /data/client]}, volumeMounts: {@-data: /data}`, "migrate"), // it is ready only once its client runs
			app("client", client+`health: {tcp: 8080}, volumeMounts: {@-data: /data}`),
			asJob(app("tidy", `command: ["false"], schedule: "* * * * *"`)))
	}
	release("1", "touch /data/one")
	f.installShop()
	release("2", "rm /data/client")
	f.Run("update-tappaas", "refresh")
	f.door(0, "try shop", "version 2 would come up")
	release("3", "echo no such column; exit 5")
	f.Run("update-tappaas", "refresh")
	f.door(1, "try shop", "it ended with status 5", "no such column")
	f.hasRuns("migrate", 1)
}
