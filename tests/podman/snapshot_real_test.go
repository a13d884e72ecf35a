package podman

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"mothership/tests/harness"
)

// everyKindOfFile runs in the container, so that its owners are those of a rootless Podman too.
const everyKindOfFile = `cd /data; b=busybox; mkdir -p a/b closed; echo x >a/b/file; $b ln a/b/file second-name; $b ln -s /nowhere link
	$b mkfifo pipe; : >empty; echo y >closed/file; echo z >setuid; echo c >capable; $b truncate -s 100M sparse; echo end >>sparse
	for name in first middle z-last; do $b head -c 8000000 /dev/urandom >$name; done
	$b chown -h 70:71 . a/b a/b/file link setuid closed; $b chmod 6750 setuid; $b chmod 500 closed; $b chmod 0 closed/file; touch -d 2001-01-01 a`

// The second attribute is a file capability, and the third an access list that the folder hands down.
const attributes = `setfattr -n user.label -v kept a/b/file a
	setfattr -n security.capability -v 0x0100000200040000000000000000000000000000 capable
	setfattr -n system.posix_acl_default -v 0x0200000001000700ffffffff04000500ffffffff20000000ffffffff a/b`

// damage is what the bad release does before it fails.
const damage = "cd /data; rm -rf ./*; mkdir link; busybox chown 5:5 .; busybox head -c 2000000 /dev/zero >first; echo new >damaged; exit 1"

// The places at which a trap holds the copier.
var (
	inTheCopy     = []string{`^/store/.*/middle$`}
	inTheSetAside = []string{`^/store/.*/damaged$`}
	inTheRestore  = []string{`^/store/.*/damaged$`, `^/store/.*/middle$`}
)

// A stockedDisk has an app that runs, on a volume with every kind of file.
type stockedDisk struct {
	disk
	stock string
}

func newStockedDisk(t *testing.T, system string, prepare ...func(*fixture)) stockedDisk {
	d := stockedDisk{disk: newDisk(t, system, "320M")}
	for _, step := range prepare {
		step(d.fixture)
	}
	d.version("env: {V: 1}")
	d.apply()
	d.inside("web", "set -e; "+everyKindOfFile)
	command := []string{"sh", "-ec", "cd " + d.data("") + "; " + attributes}
	if os.Getenv("TEST_PODMAN_ROOTLESS") != "" { // a capability belongs to the user namespace in which it was set
		command = append([]string{"nsenter", "--user", "--target", fmt.Sprint(d.inspect("web").State.Pid)}, command...)
	}
	d.Run(command[0], command[1:]...)
	d.stock = d.describe()
	return d
}

func (d disk) version(spec string) {
	d.topology(volume, app("web", "volumeMounts: {@-data: /data}, "+spec))
}

// badVersion is never ready, so that the apply waits for its end however slow the machine is.
func (d disk) badVersion() {
	d.version(fmt.Sprintf("health: {command: [test, -e, /never]}, command: [sh, -c, %q]", damage))
}

// describe lists all that must survive, by other means than the product's.
func (d disk) describe() string {
	return d.Run("sh", "-ec", `cd $0; find . -printf '%p %y %m %U:%G %n %T@ %l\n' | sort; find . -type f -size +50M -printf '%p takes %k kB\n'
		find . | sort | xargs getfattr -h -d -m - -e hex; find . -type f | sort | xargs cksum`, d.data("")).Stdout
}

// requireStock requires the data as it was, under the first version.
func (d stockedDisk) requireStock() {
	d.T.Helper()
	if got := d.describe(); got != d.stock {
		d.T.Fatalf("the volume holds:\n%s\nwant:\n%s", got, d.stock)
	}
	harness.Contains(d.T, d.inside("web", "echo version $V"), "version 1")
}

// requireAside requires that what the bad release wrote is where the product says, and returns the command that deletes it.
func (d disk) requireAside(said string) (discard string) {
	d.T.Helper()
	found := regexp.MustCompile(`set aside in (\S+), until you run 'mothership container (.*?)'`).FindStringSubmatch(said)
	if found == nil {
		d.T.Fatalf("nothing is set aside: %s", said)
	}
	harness.Contains(d.T, d.Run("cat", found[1]+d.own("/@-data/data/damaged")).Stdout, "new")
	return found[2]
}

func (d disk) startApply() *exec.Cmd { return d.Start("container-manager", "apply", "t.yaml") }

// failure waits for an apply that must fail, and returns what it said.
func (d disk) failure(apply *exec.Cmd, parts ...string) string {
	d.T.Helper()
	if apply.Wait() == nil {
		d.T.Fatal("the apply succeeded")
	}
	said := d.Read("container-manager.log")
	d.T.Log(said)
	harness.Contains(d.T, said, parts...)
	return said
}

func (d disk) requireNoCopier() {
	d.T.Helper()
	harness.Eventually(d.T, "the copier has gone", func() bool { return !strings.Contains(d.call("GET /containers/json?all=true"), "mothership-snapshots") })
}

func (d stockedDisk) survivesAFailedApply() {
	d.badVersion()
	discard := d.requireAside(d.manager(1, "apply t.yaml", "Its data is as it was"))
	d.requireStock()
	d.manager(0, discard+" --yes")

	// A rollback on purpose brings the same data back, and can be undone.
	d.version("env: {V: 2}")
	d.apply()
	d.inside("web", "rm /data/second-name /data/middle; echo later >/data/a/b/file")
	later := d.describe()
	d.manager(0, "rollback @ --yes")
	d.requireStock()
	d.manager(0, "rollback @ --to 2 --yes")
	if got := d.describe(); got != later {
		d.T.Fatalf("the volume holds:\n%s\nwant:\n%s", got, later)
	}
	d.requireNoCopier()
}

func TestSnapshotKeepsEveryKindOfFile(t *testing.T) {
	for _, system := range []string{"ext4", "xfs", "btrfs"} {
		t.Run(system, func(t *testing.T) { newStockedDisk(t, system).survivesAFailedApply() })
	}
	t.Run("ssh", func(t *testing.T) { newStockedDisk(t, "ext4", overSSH).survivesAFailedApply() })
}

func overSSH(f *fixture) {
	f.behindSSH()
	f.Env = append(f.Env, "CONTAINER_SSHKEY="+f.Path("user"))
}

func TestSnapshotShowsProgressWhileTheAppRuns(t *testing.T) {
	d := newStockedDisk(t, "ext4")
	check, when := d.untouched("web"), d.trap(inTheCopy...)
	d.version("env: {V: 2}")
	apply := d.startApply()
	when(func() {
		progress := regexp.MustCompile(d.own(`copy volume @-data: \S+B of about 24\S*MB`))
		if !harness.Within(20*time.Second, func() bool { return progress.MatchString(d.Read("container-manager.log")) }) {
			t.Fatal("it shows no progress")
		}
		check()
	})
	harness.Must(t, apply.Wait())
}

func TestSnapshotWithoutRoomStopsNothing(t *testing.T) {
	d := newStockedDisk(t, "ext4")
	check := d.untouched("web")
	d.badVersion()
	d.fill(30 << 20)
	t.Log(d.manager(1, "apply t.yaml", "nothing was changed", "free ", d.volumes, "mark volume @-data"))
	d.free()

	when, apply := d.trap(inTheCopy...), d.startApply()
	when(func() { d.fill(0) })
	d.failure(apply, "nothing was changed", "is full", "free ", d.volumes)
	if left := d.Run("find", d.volumes, "-path", "*mothership-snapshots*", "-type", "f").Stdout; left != "" {
		t.Errorf("the copy that failed still takes room:\n%s", left)
	}
	check()
	d.requireStock()
	d.free()
	d.survivesAFailedApply()
}

func TestSnapshotIsKeptIfTheDamageCannotBeSetAside(t *testing.T) {
	d := newStockedDisk(t, "ext4")
	d.badVersion()
	when, apply := d.trap(inTheSetAside...), d.startApply()
	when(func() { d.fill(0) })
	said := d.failure(apply, "NOT restored", "is full", "free ", d.volumes)
	harness.Contains(t, d.describe(), "./damaged")
	d.free()
	remedy := regexp.MustCompile(`mothership container (rollback \S+ --to \d+)`).FindStringSubmatch(said)
	if remedy == nil {
		t.Fatal("it names no remedy")
	}
	d.manager(0, remedy[1]+" --yes")
	d.requireStock()
}

func TestSnapshotComesBackOnceAFullDiskHasRoom(t *testing.T) {
	d := newStockedDisk(t, "ext4")
	d.badVersion()
	when, apply := d.trap(inTheRestore...), d.startApply()
	when(func() { d.fill(0) })
	d.failure(apply, "half restored", "is full", "free ", d.volumes)
	d.version("env: {V: 1}")
	t.Log(d.manager(1, "apply t.yaml", "is full", "free "))
	if d.inspect("web").State.Running {
		t.Fatal("the app runs on half of its data")
	}
	d.free()
	d.requireAside(d.apply("Its data is as it was"))
	d.requireStock()
}

func TestSnapshotSurvivesAKill(t *testing.T) {
	kill := func(d stockedDisk, place []string) {
		d.badVersion()
		when, apply := d.trap(place...), d.startApply()
		when(func() {
			harness.Must(d.T, apply.Process.Kill())
			_ = apply.Wait()
			d.requireNoCopier()
		})
		d.version("env: {V: 1}")
	}
	for name, prepare := range map[string][]func(*fixture){"local": nil, "ssh": {overSSH}} {
		t.Run(name, func(t *testing.T) {
			d := newStockedDisk(t, "ext4", prepare...)
			check := d.untouched("web")
			kill(d, inTheCopy)
			d.apply()
			check()
			d.requireStock()

			kill(d, inTheSetAside)
			d.requireAside(d.apply("was interrupted", "Its data is as it was"))
			d.requireStock()

			kill(d, inTheRestore)
			if d.describe() == d.stock {
				t.Fatal("the kill came too late")
			}
			d.watch()
			d.awaitRunning("web")
			d.requireStock()
		})
	}
}
