package docs

import (
	"strings"
	"testing"
)

// A tie names the file that runs a command, and the text there that does.
type tie struct{ file, text string }

const (
	arrival = "tests/deep/arrival_test.go"
	debian  = "tests/deep/debian.sh"
	host    = "tests/deep/docs_test.go"
)

const (
	moves   = "tests/kubernetes/move_test.go"
	backups = "tests/podman/backup_test.go"
	faults  = "tests/podman/backup_faults_test.go"
)

var byHand = tie{faults, "docs/backups-by-hand.md"}

// tied are the commands that need root, systemd, Podman or the checkout. A tie without a text is to the command itself.
var tied = map[string]tie{
	"backup-manager init /mnt/backup/office": {backups, `"backup", "init"`},
	"backup-manager keep shop":               {backups, "backup keep"},
	"backup-manager sheet":                   {faults, "backup sheet"},
	"backup-manager run":                     {backups, "backup run"},
	"backup-manager restore shop --yes":      {backups, "restore shop --yes"},
	"backup-manager drill":                   {faults, "backup drill"},
	"backup-manager check":                   {faults, "backup check"},
	"backup-manager prune":                   {faults, "backup prune"},
	"module-manager try shop":                {backups, "try shop"},
	"restic-controller exec -- snapshots":    {faults, `f.restic("snapshots")`},
	"backup-manager recover /mnt/backup/office --password-file password.txt": {backups, "recover repo --password-file password.txt"},

	"mothership backup init /mnt/backup/office":                          {backups, `"backup", "init"`},
	"mothership backup run":                                              {backups, "backup run"},
	"mothership backup drill shop":                                       {faults, "backup drill"},
	"mothership try shop":                                                {backups, "try shop"},
	"mothership restore shop":                                            {backups, "restore shop"},
	"mothership restore shop --to files --path shop-data/photos":         {backups, "restore shop --to"},
	"mothership recover /mnt/backup/office --password-file password.txt": {backups, "recover repo --password-file password.txt"},

	"restic -r /mnt/backup/office -p password.txt snapshots":                                                byHand,
	"restic -r /mnt/backup/office -p password.txt restore latest:/data --tag mothership:shop --target shop": byHand,
	"restic -r /mnt/backup/office -p password.txt restore latest --tag mothership:@site --target site":      byHand,

	"make demo":            {"tests/update/demo_test.go", `"--assume-old=build", "demo"`},
	"make build":           {"tests/harness/harness.go", `build("build", "bin")`},
	"make test-podman":     {".ci/run", "\nmake test-podman\n"},
	"make lint":            {".ci/run", "\nmake lint\n"},
	"sudo make install":    {"tests/packaging/install_test.go", `"-o", "build", "install"`},
	"make vendor-hash":     {"tests/packaging/vendor_test.go", "func TestVendorHash("},
	"make test":            {".ci/run", "\nmake test\n"},
	"make test-deep":       {".ci/run", "\nmake test-deep\n"},
	"make test-nix":        {".ci/run", "\nmake test-nix\n"},
	"make test-kubernetes": {".ci/run", "\nmake test-kubernetes"},
	"make dist":            {"tests/packaging/dist_test.go", `"build", "dist"`},

	"make test-podman TESTFLAGS=-test.run=MorningAfter": {"tests/podman/portal_test.go", "func TestTheMorningAfter("},
	"./build.sh": {"tests/podman/story_test.go", `f.Run(filepath.Join(example, "build.sh"))`},
	"podman login --authfile ~/.config/containers/auth.json REGISTRY": {"tests/podman/login_test.go", `f.cli("login", "--authfile"`},
	"mothership add shop --domain wiki.example.org":                   {file: "tests/podman/proxy_test.go"},
	"mothership proxy root":                                           {"tests/podman/proxy_fixture_test.go", `"mothership", "proxy", "root"`},
	"proxy-controller root":                                           {"tests/podman/proxy_fixture_test.go", `"mothership", "proxy", "root"`},
	"podman kube play":                                                {"tests/podman/compose_test.go", `"podman", "kube", "play"`},
	"docker compose stop":                                             {"tests/podman/compose_test.go", "docker-compose stop"},

	"mothership add notes --domain notes.example.org --var ADMIN_EMAIL=me@example.org": {"tests/podman/store_real_test.go", "add @ --domain"},

	"mothership module move shop --to kubernetes":               {moves, "module move shop --to kubernetes"},
	"mothership podman remove shop":                             {moves, "s.remedies(problem.LeftBehind)"},
	"mothership container apply shop.yaml --runtime kubernetes": {"tests/kubernetes/cluster_test.go", "container apply --runtime kubernetes shop.yaml"},
	"mothership kubernetes purge":                               {"tests/kubernetes/objects_test.go", "kubernetes purge rows"},

	"tar -xzf mothership-linux-amd64.tar.gz":                                                                  {"tests/packaging/dist_test.go", "tar"},
	"sudo mothership/install.sh --start":                                                                      {file: debian},
	"sudo modules/host/install.sh --start":                                                                    {debian, "install.sh --start"},
	"sudo -iu tappaas mothership init --name home --email me@example.org":                                     {arrival, "range commands[2:]"},
	"sudo -iu tappaas mothership container new web docker.io/library/nginx:1.29 --port 80=8080 --no-database": {arrival, "range commands[2:]"},
	"sudo -iu tappaas mothership add ./web":                                                                   {arrival, "range commands[2:]"},

	"systemctl enable --now podman.socket":           {file: host},
	"systemctl status update-tappaas-schedule":       {file: host},
	"sudo systemctl restart podman-controller-watch": {file: "tests/deep/machine_test.go"},
	"sudo update-tappaas schedule --apply":           {file: host},
	"sudo update-tappaas repair-ownership":           {file: "tests/deep/portal_test.go"},
	"sudo update-tappaas self-rebuild":               {file: "tests/deep/update_test.go"},
	"journalctl TAPPAAS_MODULE=shop":                 {"tests/deep/update_test.go", "journalctl -o cat TAPPAAS_STAGE=sweep TAPPAAS_MODULE=shop"},
}

// neverRun are the commands that no test can run, each with the reason.
var neverRun = map[string]string{
	"sudo nixos-rebuild switch --flake /etc/nixos#mothership": "it needs NixOS",
	"nixos-rebuild switch":   "it needs NixOS",
	"nix run .#site-manager": "it needs nixpkgs",
	"nix flake check":        "it needs nixpkgs",
	"make test-race":         "it does not fit into the 50 minutes of CI",
	"make bench":             "it takes longer than all tests together",
	"make bench BENCH=Sweep": "it is a part of that",
}

// mentioned are other people's programs, which a page speaks of and does not ask anyone to run.
var mentioned = []string{
	"docker compose", "docker inspect", "podman update", "podman pause", "podman image prune", "podman volume prune", "up --wait", "jq .", "sendmail -t -oi",
	"kubectl scale", "kubectl apply --server-side", "kubectl apply", "kubectl wait", "helm upgrade",
	"go list", "tar -czf", "restic backup", "restic restore", "restic restore --overwrite if-changed",
}

// elsewhere has every command that the world does not run.
var elsewhere = func() map[string]bool {
	all := map[string]bool{}
	for line := range tied {
		all[line] = true
	}
	for line := range neverRun {
		all[line] = true
	}
	for _, line := range mentioned {
		all[line] = true
	}
	return all
}()

func TestWhatIsTiedToAnotherTestIsRunThere(t *testing.T) {
	for line, to := range tied {
		if to.text == "" {
			to.text = strings.TrimPrefix(line, "sudo ")
		}
		if !strings.Contains(read(t, to.file), to.text) {
			t.Errorf("%s no longer runs %q, which the docs show", to.file, line)
		}
	}
}
