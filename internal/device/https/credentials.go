package https

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/site/settings"
)

// The usual files, in the home folder, of the devices whose login may also come from the environment.
const (
	AuthentikCredentials = ".authentik-credentials.txt"
	OPNsenseCredentials  = ".opnsense-credentials.txt"
)

// CredentialsFile is the file that the settings name, else the one of that name in the user's home.
func CredentialsFile(d settings.Device, usual string) string {
	return cmp.Or(d.CredentialsFile, filepath.Join(settings.Home(), usual))
}

// setting matches a line of the form KEY=VALUE. A bare secret in base64 has nothing after its "=", and Proxmox's has "@" before it.
var setting = regexp.MustCompile(`^([A-Za-z_-]+)\s*=\s*[^=\s]`)

// ReadCredentials reads KEY=VALUE lines. A bare line is the value of the first key that has none yet, since some of these files hold such lines.
// In a file that has keys, a line with an unknown key is never a value. A file that does not exist is empty.
func ReadCredentials(path string, keys ...string) (map[string]string, error) {
	values := map[string]string{}
	text, err := files.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return values, nil
	}
	bare := false // the file has begun with a bare line
	for i, line := range files.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		line = strings.TrimPrefix(line, "export ")
		key, value, _ := strings.Cut(line, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		free := slices.IndexFunc(keys, func(key string) bool { return values[key] == "" })
		switch hasKey := !bare && setting.MatchString(line); {
		case slices.Contains(keys, key):
			values[key] = unquote(value)
		case free < 0 || hasKey && finding.Suggest(key, keys) != "": // the line is not shown: it may be a password
			return nil, fmt.Errorf("%s:%d: a line must start with one of %s=", path, i+1, strings.Join(keys, "=, "))
		case !hasKey:
			bare = bare || len(values) == 0
			values[keys[free]] = unquote(line)
		}
	}
	return values, err
}

func unquote(value string) string {
	value = strings.TrimSpace(value)
	if len(value) > 1 && strings.ContainsAny(value[:1], `"'`) && value[0] == value[len(value)-1] {
		return value[1 : len(value)-1]
	}
	return value
}

// Missing is the error for a login that a credentials file lacks.
func Missing(table, path string, keys ...string) error {
	return fmt.Errorf("there is no login for %s: write %s= into %s, with mode 0600", table, strings.Join(keys, "= and "), path)
}
