package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"mothership/internal/files"
	"mothership/internal/files/finding"
)

// Path is where the settings file is looked for.
func Path() string {
	path := cmp.Or(os.Getenv("TAPPAAS_SETTINGS"), "/etc/tappaas/mothership.toml")
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// Home is the user's home folder, also in a unit that sets no HOME.
func Home() string {
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return "/"
}

func defaults() Settings {
	return Settings{
		BinDir: filepath.Join(Home(), "bin"),
		RunDir: "/run/tappaas",
		Update: Update{
			Repository: "mothership", FlakeInput: "mothership", StoreFreeMB: 2048, BootFreeMB: 100, Jobs: 4,
			ScriptTimeout: Duration{time.Hour}, ReadyTimeout: Duration{3 * time.Minute},
		},
		Podman: Podman{
			Resync: Duration{5 * time.Minute}, ProbeInterval: Duration{30 * time.Second}, Settle: Duration{15 * time.Second}, CheckImages: true,
			AnswerTimeout: Duration{10 * time.Second},
		},
		Notify: Notify{Grace: Duration{2 * time.Minute}},
		Portal: defaultPortal(),
		Proxy:  defaultProxy(),
	}
}

// MaxSize is that of the largest settings file. The parser needs hundreds of times the length of a dotted key.
const MaxSize = 64 << 10

// Load reads the file at path, which may be absent.
// With an error it still returns what it could read, so that the error can be reported by the routes in the file.
func Load(path string) (Settings, error) {
	s := defaults()
	text, err := files.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return s, err
	}
	if len(text) > MaxSize {
		return s, fmt.Errorf("%s: larger than the limit of %d KiB", path, MaxSize>>10)
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&s)
	return s, append(explain(path, err), s.check(path)...).Err()
}

func explain(path string, err error) (found finding.List) {
	add := func(cause *toml.DecodeError, message string) {
		line, _ := cause.Position()
		found = append(found, finding.Finding{
			File: path, Line: line, Field: strings.Join(cause.Key(), "."), Severity: finding.Error, Message: message,
		})
	}
	var unknown *toml.StrictMissingError
	var syntax *toml.DecodeError
	switch {
	case errors.As(err, &unknown):
		known := Keys()
		for i := range unknown.Errors {
			cause := &unknown.Errors[i]
			add(cause, "unknown key"+finding.Suggest(strings.Join(cause.Key(), "."), known))
		}
	case errors.As(err, &syntax):
		add(syntax, strings.TrimPrefix(syntax.Error(), "toml: "))
	case err != nil:
		found.Errorf(path, "", "%s", err)
	}
	return found
}

// Keys lists every table and key of the file, with dots.
func Keys() []string { return keysOf(reflect.TypeFor[Settings](), "") }

func keysOf(table reflect.Type, prefix string) (keys []string) {
	for field := range table.Fields() {
		if name := field.Tag.Get("toml"); name != "" {
			keys = append(keys, prefix+name)
			if field.Type.Kind() == reflect.Struct {
				keys = append(keys, keysOf(field.Type, prefix+name+".")...)
			}
		}
	}
	return keys
}

func (s *Settings) check(path string) (found finding.List) {
	for key, dir := range map[string]string{"bin_dir": s.BinDir, "run_dir": s.RunDir} {
		if !filepath.IsAbs(dir) {
			found.Errorf(path, key, "%q is not an absolute path", dir)
		}
	}
	for scope, file := range s.Git.TokenFiles {
		if !filepath.IsAbs(file) { // the value is not shown: it may be the token itself
			found.Errorf(path, "git.token_files", "the value for %q must be the absolute path of a file", scope)
		}
	}
	s.Update.Builder = strings.ToLower(s.Update.Builder)
	if !slices.Contains([]string{"", "go", "nix"}, s.Update.Builder) {
		found.Errorf(path, "update.builder", "%q is neither \"go\" nor \"nix\"", s.Update.Builder)
	}
	if s.Update.Jobs < 1 {
		found.Errorf(path, "update.jobs", "must be 1 or more")
	}
	for _, probe := range s.Update.Probes {
		if _, _, err := net.SplitHostPort(probe); err != nil {
			found.Errorf(path, "update.probes", "%q is not HOST:PORT", probe)
		}
	}
	for key, d := range map[string]Duration{
		"update.script_timeout": s.Update.ScriptTimeout, "podman.resync": s.Podman.Resync, "podman.probe_interval": s.Podman.ProbeInterval,
		"podman.answer_timeout": s.Podman.AnswerTimeout,
	} {
		if d.Duration <= 0 {
			found.Errorf(path, key, "must be longer than 0")
		}
	}
	checkURL := func(key, value string, schemes ...string) {
		// The value is not shown: such URLs often hold a token.
		if u, err := url.Parse(value); value != "" && (err != nil || u.Host == "" || !slices.Contains(schemes, u.Scheme)) {
			found.Errorf(path, key, "must be a URL that starts with %s://", strings.Join(schemes, ":// or "))
		}
	}
	found = slices.Concat(found, s.Proxy.check(path), s.Kubernetes.check(path))
	checkURL("notify.smtp", s.Notify.SMTP, "smtp", "smtps")
	checkURL("notify.webhook", s.Notify.Webhook, "https", "http")
	checkURL("notify.heartbeat", s.Notify.Heartbeat, "https", "http")
	return found
}
