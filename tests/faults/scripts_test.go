package faults

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mothership/tests/harness"
)

// tests/script/testdata/update/limits.txtar has an update.sh that hangs or prints without end. These are the other scripts.

func TestAScriptThatIgnoresSignalsOrNeverEndsALine(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "[update]\nscript_timeout = '1s'")
	s.Deploy("deaf", `"version": "1"`, map[string]string{"pre-update.sh": `trap "" TERM; sleep 600 & echo $! >"$WORK/child"; wait`})
	s.Deploy("endless", `"version": "1"`, map[string]string{"test.sh": `cat /dev/zero`})
	s.Deploy("fine", `"version": "1"`, map[string]string{"update.sh": `cat`})
	cmd := s.Command("update-tappaas", "sweep")
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	if peak := harness.RunForPeakMB(t, cmd); len(out.String()+s.Read("mail")+s.Read(result)) > 20_000 || peak == 0 || peak > 100 {
		t.Errorf("%.0f MB of memory, and this output: %.500s", peak, &out)
	}
	holds(s, result, `.failed_modules == ["deaf", "endless"] and .succeeded == 1`)
	harness.Eventually(t, "the script's child is gone", func() bool {
		return s.Try("grep", "-q", "(sleep) [RS]", "/proc/"+strings.TrimSpace(s.Read("child"))+"/stat").Status != 0
	})
	s.Write("src/deaf/pre-update.sh", "true")
	s.Write("src/endless/test.sh", "true")
	s.Run("update-tappaas", "sweep")
}

func TestAnAnswerWithoutEndIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Deploy("db", `"provides": ["sql"]`, map[string]string{"services/sql/plan-service.sh": "yes"})
	s.Deploy("shop", `"dependsOn": ["db:sql"]`, nil)
	harness.Contains(t, s.Expect(1, "module-manager", "drift", "shop").String(), "longer than the limit of 1 MiB")
}

func TestAnEditDuringAnUpdateThatIsRolledBackIsKept(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Deploy("shop", `"version": "1"`, map[string]string{"update.sh": `sed -i 's/{/{"mine": 1,/' "$CONFIG_DIR/shop.json"; exit 1`})
	harness.Contains(t, s.Expect(2, "module-manager", "update", "shop").Stdout, "edited during the update", "config/.state/removed/shop-")
	s.Run("sh", "-c", "grep -q mine config/.state/removed/shop-* && ! grep -q mine config/shop.json")
}

func TestNoRecoveryIsToldWhileTheTestStillFails(t *testing.T) {
	t.Parallel()
	s := harness.NewSite(t, "")
	s.Deploy("shop", `"version": "1"`, map[string]string{"update.sh": `touch broken`, "test.sh": `[ ! -e broken ] || { echo ✗ no login; exit 1; }`})
	s.Expect(1, "update-tappaas", "sweep")
	s.Expect(1, "update-tappaas", "sweep")
	s.Run("module-manager", "pin", "shop")
	s.Run("update-tappaas", "sweep")
	if strings.Contains(s.Read("mail"), "recovered") {
		t.Fatal(s.Read("mail"))
	}
	s.Run("module-manager", "unpin", "shop")
	s.Write("src/shop/update.sh", "rm broken")
	s.Run("update-tappaas", "sweep")
	harness.Contains(t, s.Read("mail"), "update recovered")
}

func TestAWebhookThatRedirectsIsNoDelivery(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/topic" {
			http.Redirect(w, r, "/page", http.StatusMovedPermanently)
		}
	}))
	defer web.Close()
	s := harness.NewSite(t, "[notify]\nsendmail = ['false']\nwebhook = '"+web.URL+"/topic'")
	harness.Contains(t, s.Expect(1, "update-tappaas", "notify", "--test").String(), "301 Moved Permanently")
}
