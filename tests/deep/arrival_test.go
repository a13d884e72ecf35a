package deep

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"mothership/internal/files"
	"mothership/tests/harness"
)

// TestArrival runs the install page's first commands on a machine without a site, and so comes first. debian.sh has run the first two.
func TestArrival(t *testing.T) {
	page := os.Getenv("INSTALL_PAGE")
	if os.Getenv("TAPPAAS_THROW_AWAY_MACHINE") != "1" || page == "" || files.Exists(upstream) {
		t.Skip("skipped: this needs a new machine of its own; run 'make test-deep'")
	}
	m := machine{t}
	block := regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindStringSubmatch(m.read(page))[1]
	commands := strings.Split(block, "\n")
	if len(commands) > 5 || commands[1] != "sudo mothership/install.sh --start" {
		t.Fatalf("the page begins with:\n%s", block)
	}
	// No registry can be reached, so a web server gets the name of the page's image.
	m.sh(`dir=$(mktemp -d); cp -L /usr/bin/busybox $dir; echo hello >$dir/index.html
		tar -C $dir -c . | podman import --change 'CMD ["/busybox", "httpd", "-f"]' - ` + regexp.MustCompile(`docker\.io/\S+`).FindString(block))
	for _, command := range commands[2:] {
		m.sh(command)
	}
	m.await("curl -s http://127.0.0.1:8080/ | grep -q hello")
	m.await("systemctl is-active update-tappaas.timer")
	harness.Contains(t, m.sh("sudo -iu tappaas mothership status"), "home: ok", "running")

	// The other stories start from a machine without a site too.
	m.sh(`sudo -iu tappaas mothership remove web --remove --yes
		systemctl stop update-tappaas-schedule.path update-tappaas.timer
		cd ` + config + `; rm -rf site.json environments .migrations; systemctl start update-tappaas-schedule.path`)
}
