package mask

import (
	"io/fs"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site/local"
	"mothership/internal/site/settings"
)

// known returns the values of the secrets that the config root and the settings hold or name.
func known(env local.Env) []string {
	s := env.Settings
	values := stored(env.Config.State("secrets"))
	named := []string{s.Notify.SMTPPasswordFile, s.Notify.WebhookTokenFile, s.Portal.ClientSecretFile}
	for _, file := range named {
		values = append(values, read(file))
	}
	for file := range maps.Values(s.Git.TokenFiles) {
		login := read(file)
		_, afterUser, _ := strings.Cut(login, ":")
		values = append(values, login, afterUser)
	}
	for _, file := range CredentialsFiles(s) {
		values = append(values, credentials(read(file))...)
	}
	return slices.Concat(values, secretParts(s.Notify.Webhook), secretParts(s.Notify.Heartbeat))
}

func read(file string) string {
	text, _ := files.ReadSecret(file)
	return text
}

// stored reads every secret under a folder. An .env file is left out: it repeats a secret beside values that are public.
func stored(dir string) (values []string) {
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		isEnvFile := filepath.Ext(file) == ".env" && filepath.Base(filepath.Dir(file)) == ".oidc"
		if err == nil && !entry.IsDir() && !isEnvFile {
			values = append(values, read(file))
		}
		return nil
	})
	return values
}

// CredentialsFiles lists the files that hold the logins of devices: those that the settings name, and the usual files in the home folder.
func CredentialsFiles(s settings.Settings) (paths []string) {
	for _, device := range []settings.Device{s.OPNsense, s.Proxmox, s.Authentik, s.UniFi, s.RouterOS} {
		paths = append(paths, device.CredentialsFile)
	}
	for _, pattern := range []string{".*-credentials.txt", ".mikrotik-credentials/*.txt", ".wlan-secrets.txt"} {
		usual, _ := filepath.Glob(filepath.Join(settings.Home(), pattern))
		paths = append(paths, usual...)
	}
	return paths
}

// publicLine matches a line of a credentials file that holds no secret.
var publicLine = regexp.MustCompile(`(?i)^(#|https?://|(export )?(url|username|tls|port)\s*=)`)

// credentials returns each line, and what follows each "=" in it: a line is a bare value, KEY=VALUE or token=NAME=SECRET.
func credentials(text string) (values []string) {
	for _, line := range files.Lines([]byte(text)) {
		line = strings.TrimSpace(line)
		for more := !publicLine.MatchString(line); more; _, line, more = strings.Cut(line, "=") {
			values = append(values, strings.Trim(line, ` "'`))
		}
	}
	return values
}

// shortestID is the length from which the end of a URL is taken for a random id, and no longer for a word such as "alerts".
const shortestID = 16

// secretParts returns the forms in which a URL that anyone could post to shows up in a text.
func secretParts(address string) []string {
	u, err := url.Parse(address)
	if err != nil || u.RequestURI() == "/" {
		return nil
	}
	parts := []string{address, u.Host + u.RequestURI()}
	for _, part := range []string{path.Base(u.Path), u.RawQuery} {
		if len(part) >= shortestID {
			parts = append(parts, part)
		}
	}
	return parts
}
