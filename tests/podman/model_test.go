package podman

// A state-machine test: random stories of a module with a volume, checked against a small model after each move.
//
// To add a move, add a line to moves in model_moves_test.go. To add a promise, add one to promises in model_promises_test.go.
// To search further, pass -rapid.seed, -rapid.checks and -rapid.steps. A failure prints its story, which -story plays again.

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mothership/tests/seeded"
)

var storyFlag = flag.String("story", "", "the one story that TestRandomStories plays, as a failure prints it")

// A model is a site with the module shop, and what its owner may expect of it.
type model struct {
	*fixture
	outlook
	wire    *tripwire
	watcher *os.Process
	// watcherIsStuck says that it has failed to end an update.
	watcherIsStuck bool
	watcherStarted time.Time

	// releases are all that were published. Release 1 is the first.
	releases []release
	// greeting is the owner's value in the config, or "" while a rollback may change it.
	greeting string
	// written has every row that must exist somewhere. The app must see all rows of one of the sets in visible.
	written rows
	visible []rows
	// backups has the rows of each volume that was lost, as they were then.
	backups map[string]rows
	// restored marks the volumes that the owner has made from a backup.
	restored map[string]bool

	// volumeLost says that the app has not run since.
	paused, diskFull, volumeLost bool
	// mayStayDamaged says that the disk was full during the latest attempt. imagesGone says that all unused images were pruned in it.
	mayStayDamaged, imagesGone bool
	// heldByOwner says that the owner may have rolled the latest release back.
	heldByOwner bool
	// nights counts those in a row that could have installed the latest release, and remedies what the owner has run for it.
	nights, remedies int

	story []string
	// said is what commands have printed since the site was last at rest, and mailed is the mail's length at that time.
	said   string
	mailed int
}

func newModel(t testing.TB) *model {
	m := &model{
		fixture: newSerialFixture(t, "settle = '0s'\nprobe_interval = '1s'\nanswer_timeout = '2s'"+flakyMail), greeting: "hello",
		written: rows{}, visible: []rows{{}}, backups: map[string]rows{}, restored: map[string]bool{},
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("-story '%s'\n%s\nmail:\n%s", strings.Join(m.story, "; "), m.said, m.Read("mail")[m.mailed:])
		}
	})
	m.Write("config/site.json", strings.Replace(m.Read("config/site.json"), "{", `{"snapshotRetention": 3,`, 1))
	m.publish(release{volume: m.own("@-data"), seen: true}, 0)
	m.wire = m.tripwire(nil)
	m.wire.sparesOwnGroup.Store(true)
	m.installShop()
	m.installCanary()
	t.Cleanup(func() { m.Try("module-manager", "delete", "shop", "--remove", "--yes") })
	m.write(0)
	return m
}

// step makes a move, and checks the promises.
func (m *model) step(chosen move, variant int) {
	m.story = append(m.story, fmt.Sprint(chosen.name, " ", variant))
	m.delivered = false
	chosen.do(m, variant)
	m.check()
}

// finish shows that no story is a dead end: with room on the disk, a good release gets in.
func (m *model) finish() {
	m.story = append(m.story, "the end")
	m.restoreMail(0)
	if m.diskFull {
		m.freeDisk(0)
	}
	if m.latest().fault != "" || m.heldByOwner {
		m.publishGood(0)
	}
	for installed := false; !installed; installed = m.observe().release == len(m.releases) && m.isAtRest() && !m.volumeLost {
		m.night(len(m.story)) // it fails the test after too many
		m.check()
	}
}

// play tells a story, such as "publish damaging 0; kill a night 12". Each number is a move's variant.
func play(t *testing.T, story string) {
	m := newModel(t)
	for line := range strings.SplitSeq(strings.TrimSuffix(story, "; the end"), "; ") {
		cut := max(strings.LastIndex(line, " "), 0)
		variant, err := strconv.Atoi(line[cut+1:])
		i := slices.IndexFunc(moves, func(candidate move) bool { return candidate.name == line[:cut] })
		if err != nil || i < 0 || !moves[i].isPossible(m) {
			t.Fatalf("%q is no move that is possible here", line)
		}
		m.step(moves[i], variant)
	}
	m.finish()
}

// evenly draws each number below 1024 equally often. The integers of rapid favour the ends of their range.
var evenly = rapid.Custom(func(t *rapid.T) (number int) {
	for range 10 {
		number *= 2
		if rapid.Bool().Draw(t, "bit") {
			number++
		}
	}
	return number
})

func (m *model) randomStep(t *rapid.T) {
	var lots []move
	for _, candidate := range moves {
		if candidate.isPossible(m) {
			lots = append(lots, slices.Repeat([]move{candidate}, candidate.weight)...)
		}
	}
	m.step(lots[evenly.Draw(t, "move")*len(lots)/1024], evenly.Draw(t, "variant"))
}

func TestRandomStories(t *testing.T) {
	if *storyFlag != "" {
		play(t, *storyFlag)
		return
	}
	if realSocket == "" {
		t.Parallel()
		seeded.Limit(5, 15)
	} else { // alone, since it prunes images
		seeded.Limit(2, 12)
	}
	seeded.Check(t, func(one *rapid.T) {
		m := newModel(caseTB{t, one})
		one.Repeat(map[string]func(*rapid.T){"move": m.randomStep})
		m.finish()
		t.Log(strings.Join(m.story, "; "))
	})
}

// A caseTB lets the fixtures fail, and clean up after, one case of a property.
type caseTB struct {
	testing.TB
	one *rapid.T
}

func (c caseTB) Cleanup(do func())                 { c.one.Cleanup(do) }
func (c caseTB) Context() context.Context          { return c.one.Context() }
func (c caseTB) Failed() bool                      { return c.one.Failed() }
func (c caseTB) Error(args ...any)                 { c.one.Error(args...) }
func (c caseTB) Errorf(format string, args ...any) { c.one.Errorf(format, args...) }
func (c caseTB) Fatal(args ...any)                 { c.one.Fatal(args...) }
func (c caseTB) Fatalf(format string, args ...any) { c.one.Fatalf(format, args...) }
