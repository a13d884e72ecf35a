package podman

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"mothership/tests/harness"
)

// A release is one version of the model's module.
type release struct {
	volume string
	// fault is how it fails, or "". With damages, its container deletes the rows on each start, and leaves the file damageFile.
	fault   string
	damages bool
	// image is the image's name, and imageIDs what that name has meant for this release.
	image    string
	imageIDs []string
	// seen says that a night has begun since it was published.
	seen bool
}

const damageFile = "damage"

// The faults of a release.
const (
	testFails     = "test fails"
	testIsFatal   = "test is fatal"
	updateFails   = "update.sh fails"
	containerDies = "container dies"
	cannotCreate  = "container cannot be created"
)

var releaseFaults = []string{testFails, testIsFatal, updateFails, containerDies, cannotCreate}

func (m *model) latest() *release { return &m.releases[len(m.releases)-1] }

func (m *model) releaseOf(version string) release {
	number, err := strconv.Atoi(version)
	harness.Must(m.T, err)
	return m.releases[number-1]
}

// hasSeenLatest keeps stories from publishing releases that nothing ever looks at.
func (m *model) hasSeenLatest() bool { return m.latest().seen }

func (m *model) publishGood(variant int) { m.publish(release{volume: m.latest().volume}, variant) }

func (m *model) publishRenaming(variant int) {
	m.publish(release{volume: m.own(fmt.Sprint("@-data", len(m.releases)+1))}, variant)
}

func (m *model) publishBad(variant int) {
	m.publish(release{volume: m.latest().volume, fault: releaseFaults[variant%len(releaseFaults)]}, variant)
}

func (m *model) publishDamaging(variant int) {
	m.publish(release{volume: m.latest().volume, fault: releaseFaults[variant%4], damages: true}, variant)
}

// publish commits a release. By its variant, it moves a shared tag or has its own, and has a pre-update.sh or none.
func (m *model) publish(r release, variant int) {
	number := len(m.releases) + 1
	r.image = m.own(fmt.Sprint("localhost/@:", number))
	if variant%7 > 3 {
		r.image = m.own("localhost/@:stable")
	}
	m.releases = append(m.releases, r)
	m.heldByOwner, m.nights, m.remedies = false, 0, 0
	m.buildImage()

	harness.Must(m.T, os.RemoveAll(m.Path("up/shop")))
	if variant%3 == 2 {
		m.Write("up/shop/pre-update.sh", "#!/bin/sh\n")
	}
	m.Write("up/shop/update.sh", fmt.Sprintln("#!/bin/sh\nexit", map[string]int{updateFails: 1}[r.fault]))
	m.Write("up/shop/test.sh", fmt.Sprintln("#!/bin/sh\nexit", map[string]int{testFails: 1, testIsFatal: 2, containerDies: 2}[r.fault]))
	spec := fmt.Sprintf(`image: %q, followTag: true, volumeMounts: {/data: %s}, `, r.image, r.volume) +
		fmt.Sprintf(`env: {RELEASE: %d, GREETING: "${var.greeting:-hello}", TOKEN: {generate: token}}`, number)
	if r.fault == cannotCreate {
		spec += ", capAdd: [NONSENSE]"
	}
	m.release(fmt.Sprint(number), strings.Replace(volume, "@-data", r.volume, 1), app("web", spec))
}

// buildImage makes the image of the latest release.
func (m *model) buildImage() {
	r := m.latest()
	changes := []string{fmt.Sprint("ENV BUILD=", len(m.releases))}
	if r.fault == containerDies {
		changes = append(changes, "ENV DIE_AFTER=0")
	}
	if r.damages {
		changes = append(changes, `CMD ["/bin/sh", "-c", "rm -f /data/*; echo >/data/`+damageFile+`; exec /bin/entry"]`)
	}
	m.importImage(r.image, changes...)
	if r.damages && realSocket == "" {
		m.sim.OnStart(r.image, m.damage)
	}
	var image struct{ ID string }
	harness.Must(m.T, json.Unmarshal([]byte(m.call("GET /images/"+url.PathEscape(r.image)+"/json")), &image))
	r.imageIDs = append(r.imageIDs, image.ID)
}

// damage leaves a file that is too large for a disk which is nearly full.
func (m *model) damage(folders map[string]string) string {
	paths, _ := filepath.Glob(filepath.Join(folders["/data"], "*"))
	for _, path := range paths {
		_ = os.Remove(path)
	}
	if err := os.WriteFile(filepath.Join(folders["/data"], damageFile), []byte(strings.Repeat("\n", 2*nearlyFull)), 0o644); err != nil {
		m.T.Error(err)
	}
	return "the rows are deleted\n"
}
