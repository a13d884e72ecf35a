package update

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"mothership/internal/module"
	"mothership/tests/harness"
)

// pinnableSite has the module shop from a repository, with a second release waiting. Its test fails while the file "broken" exists.
func pinnableSite(t *testing.T) *harness.Site {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Write("up/src/module-catalog.json", `{"applicationModules": [{"moduleName": "shop", "moduleJson": "shop/shop.json"}]}`)
	s.Write("up/shop/shop.json", `{"version": "1", "dependsOn": []}`)
	s.Write("up/shop/test.sh", "#!/bin/sh\n[ ! -e \"$WORK/broken\" ]\n")
	s.Write("up/shop/update.sh", "#!/bin/sh\necho up >\"$WORK/state\"\n")
	s.Publish("up")
	s.Run("site-manager", "repository", "add", s.Path("up"), "--name", "modules")
	s.Run("module-manager", "add", "shop")
	s.Run("update-tappaas", "run")
	s.Write("up/shop/shop.json", `{"version": "2", "dependsOn": []}`)
	s.Write("up/shop/stop.sh", "#!/bin/sh\necho down >\"$WORK/state\"\n")
	s.Publish("up")
	return s
}

// endPins moves the end of every pin into the past.
func endPins(s *harness.Site) {
	var pins module.Pins
	harness.Must(s.T, json.Unmarshal([]byte(s.Read("config/.state/pins.json")), &pins))
	pins.Of("shop").Until = time.Now().Add(-time.Second)
	text, err := json.Marshal(pins)
	harness.Must(s.T, err)
	s.Write("config/.state/pins.json", string(text))
}

func TestAPinKeepsReleasesAwayStillTestsAndEndsByItself(t *testing.T) {
	for name, pulled := range map[string]string{"shop": `"2"`, "": `"1"`} {
		t.Run("pin "+name, func(t *testing.T) {
			s := pinnableSite(t)
			s.Env = append(s.Env, "TZ=Europe/Amsterdam", "SUDO_USER=owner")
			pin := strings.Fields("pin " + name + " --reason audit --until 2099-01-31")
			harness.Contains(t, s.Run("module-manager", pin...).Stdout, "pinned until 2099-01-31 00:00 CET")
			harness.Contains(t, s.Run("update-tappaas", "run", "--dry-run").Stdout, "Skipped: shop")
			harness.Contains(t, s.Run("update-tappaas", "run", "--force").Stdout, "pinned until 2099-01-31 00:00 CET by owner: audit")
			harness.Contains(t, s.Read("modules/shop/shop.json"), pulled)

			s.Write("broken", "")
			harness.Contains(t, s.Expect(1, "update-tappaas", "run").Stdout, "it fails its tests")
			s.Run("rm", "broken")
			s.Run("update-tappaas", "run")
			harness.Contains(t, s.Read("config/shop.json"), `"version": "1"`)

			endPins(s)
			harness.Contains(t, s.Run("update-tappaas", "run").Stdout, "1 -> 2")
		})
	}
}

func TestAPinWithoutAnEndIsOnlyForAModule(t *testing.T) {
	s := pinnableSite(t)
	harness.Contains(t, s.Expect(64, "module-manager", "pin").Stderr, "needs an end")
	harness.Contains(t, s.Expect(64, "module-manager", "pin", "shop", "--until", "2001-01-01").Stderr, "not in the future")
	s.Run("module-manager", "pin", "shop")
	s.Write("broken", "")
	harness.Contains(t, s.Run("update-tappaas", "run").Stdout, "1 skipped")
	harness.Contains(t, s.Run("module-manager", "unpin").Stdout, "the site is not pinned", "keep their own pin: shop")

	// A pin with an end takes its place.
	s.Run("rm", "broken")
	s.Run("module-manager", "pin", "shop", "--until", "1h")
	endPins(s)
	harness.Contains(t, s.Run("update-tappaas", "run").Stdout, "1 -> 2")
}

func TestAModuleOfScriptsIsStoppedByItsStopScript(t *testing.T) {
	s := pinnableSite(t)
	harness.Contains(t, s.Expect(1, "module-manager", "stop", "shop").Stderr, "no stop.sh", "mothership pin shop")
	harness.Contains(t, s.Expect(1, "module-manager", "exec", "shop", "--", "sh").Stderr, "has no containers")
	s.Run("update-tappaas", "run")
	s.Run("module-manager", "stop", "shop")
	s.Run("update-tappaas", "run")
	harness.Contains(t, s.Read("state"), "down")
	s.Run("module-manager", "start", "shop")
	harness.Contains(t, s.Read("state"), "up")
}
