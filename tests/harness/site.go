package harness

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mothership/internal/files"
)

// SiteJSON is a valid site without repositories.
const SiteJSON = `{
  "name": "test",
  "displayName": "Test site",
  "owner": "test",
  "defaultEnvironment": "test",
  "email": "owner@example.org",
  "location": {"country": "NL", "timezone": "Europe/Amsterdam"},
  "repositories": []
}
`

// registries lets commands ask a registry on loopback, and none of the others that tests name.
const registries = `registry = [
  {location = "127.0.0.1", insecure = true},
  {prefix = "*.io", blocked = true}, {prefix = "*.org", blocked = true}, {prefix = "*.com", blocked = true},
  {prefix = "*.example", blocked = true}, {prefix = "*.internal", blocked = true},
]
`

// Environment is all that a command sees of the machine when its site is in dir.
func Environment(dir string) []string {
	return append([]string{
		"PATH=" + Bin() + ":" + os.Getenv("PATH"), "HOME=" + dir + "/home", "WORK=" + dir, "TRACE=" + dir + "/trace",
		"TAPPAAS_CONFIG=" + dir + "/config", "TAPPAAS_SETTINGS=" + dir + "/mothership.toml", "PROJECT=" + Project(),
		"DOCKER_HOST=unix://" + dir + "/no-docker.sock",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.org", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.org",
	}, goEnv()...)
}

// Furnish gives the site in dir the files that it does not have yet. Mail goes to the file "mail", and nowhere else,
// and no command finds a Podman of this machine.
func Furnish(dir string) error {
	for name, content := range map[string]string{
		"config/site.json": SiteJSON, "home/.config/containers/registries.conf": registries, "mail": "", "trace": "",
	} {
		if path := filepath.Join(dir, name); !files.Exists(path) {
			if err := WriteFile(path, content); err != nil {
				return err
			}
		}
	}
	path := filepath.Join(dir, "mothership.toml")
	own, _ := os.ReadFile(path)
	settings := fmt.Sprintf("run_dir = %q\n%s", dir+"/run", own)
	if !strings.Contains(settings, "[notify]") {
		settings += fmt.Sprintf("\n[notify]\nsendmail = ['sh', '-c', 'cat >>\"$0\"', %q]\n", dir+"/mail")
	}
	if !strings.Contains(settings, "[podman]") {
		settings += "\n[podman]\n"
	}
	return WriteFile(path, strings.Replace(settings, "[podman]\n", fmt.Sprintf("[podman]\nsocket = %q\n", dir+"/no-podman.sock"), 1))
}

// WriteFile writes a file and its folders. It is executable if it starts with #!.
func WriteFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	return os.WriteFile(path, []byte(content), mode)
}

// A Site is a config root with its settings and home folder, for a test written in Go.
type Site struct {
	T   testing.TB
	Dir string
	Env []string
	// Bin is the folder of the binaries that its commands run, if not today's.
	Bin string
}

// NewSite makes a site. settings is added to the settings file.
func NewSite(t testing.TB, settings string) *Site {
	t.Helper()
	// The path is short, since that of a socket in it is limited to about 100 bytes.
	dir, err := os.MkdirTemp("", "site")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &Site{T: t, Dir: dir, Env: Environment(dir)}
	s.Write("mothership.toml", settings)
	Must(t, Furnish(dir))
	return s
}

// Path names a file of the site.
func (s *Site) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write writes a file, which is executable if it starts with #!.
func (s *Site) Write(name, content string) {
	s.T.Helper()
	Must(s.T, WriteFile(s.Path(name), content))
}

// Read returns a file, or "" if it is missing.
func (s *Site) Read(name string) string {
	content, _ := os.ReadFile(s.Path(name))
	return string(content)
}

// Command prepares a command that runs in the site's folder.
func (s *Site) Command(name string, args ...string) *exec.Cmd {
	if built := filepath.Join(cmp.Or(s.Bin, Bin()), name); files.Exists(built) {
		name = built
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	return cmd
}

// Try runs a command.
func (s *Site) Try(name string, args ...string) Output {
	s.T.Helper()
	return Capture(s.T, s.Command(name, args...))
}

// Expect runs a command that must end with the status.
func (s *Site) Expect(status int, name string, args ...string) Output {
	s.T.Helper()
	out := s.Try(name, args...)
	if out.Status != status {
		s.T.Fatalf("%s %s: want status %d, got %s", name, strings.Join(args, " "), status, out)
	}
	return out
}

// Run runs a command that must succeed.
func (s *Site) Run(name string, args ...string) Output {
	s.T.Helper()
	return s.Expect(0, name, args...)
}

// Start runs a command until the test ends. Its output goes to the file NAME.log.
func (s *Site) Start(name string, args ...string) *exec.Cmd {
	s.T.Helper()
	log, err := os.OpenFile(s.Path(filepath.Base(name)+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	Must(s.T, err)
	defer log.Close()
	cmd := s.Command(name, args...)
	cmd.Stdout, cmd.Stderr = log, log
	Must(s.T, cmd.Start())
	s.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if s.T.Failed() {
			s.T.Logf("%s said:\n%s", name, s.Read(filepath.Base(log.Name())))
		}
	})
	return cmd
}

// PublishScript commits all in the folder $1, which becomes a repository on the branch main if it is none.
const PublishScript = `cd "$1" && git init -q -b main 2>/dev/null && git add -A && git commit -q --allow-empty -m "${2:-release}"`

// Publish commits all in a folder of the site, which then serves as a remote.
func (s *Site) Publish(dir string) {
	s.T.Helper()
	s.Run("sh", "-c", PublishScript, "publish", dir)
}

// Deploy puts a module in the config root as if it had been added, with its release and scripts in src/NAME.
// fields are members of its JSON, and scripts maps file names to shell commands.
func (s *Site) Deploy(name, fields string, scripts map[string]string) {
	s.T.Helper()
	release := "{" + fields + "}\n"
	s.Write(fmt.Sprintf("src/%s/%[1]s.json", name), release)
	s.Write("config/"+name+".json.orig", release)
	s.Write("config/"+name+".json", fmt.Sprintf("{%s, \"moduleSource\": %q}\n", fields, s.Path("src/"+name)))
	for file, commands := range scripts {
		s.Write("src/"+name+"/"+file, "#!/usr/bin/env bash\n"+commands+"\n")
	}
}
