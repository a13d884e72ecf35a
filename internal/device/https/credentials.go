package https

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/site/settings"
)

// CredentialsFile is the file that the settings name, else the one of that name in the user's home.
func CredentialsFile(d settings.Device, usual string) string {
	return cmp.Or(d.CredentialsFile, filepath.Join(settings.Home(), usual))
}

// ReadCredentials reads KEY=VALUE lines. A line that starts with none of the keys is the value of the first key
// that has none yet, since some of these files hold bare lines. A file that does not exist is empty.
func ReadCredentials(path string, keys ...string) (map[string]string, error) {
	values := map[string]string{}
	text, err := files.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return values, nil
	}
	for i, line := range files.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if key = strings.ToLower(strings.TrimSpace(key)); !slices.Contains(keys, key) {
			free := slices.IndexFunc(keys, func(key string) bool { return values[key] == "" })
			if free < 0 { // the line is not shown: it may be a password
				return nil, fmt.Errorf("%s:%d: a line must start with one of %s=", path, i+1, strings.Join(keys, "=, "))
			}
			key, value = keys[free], line
		}
		if value = strings.TrimSpace(value); len(value) > 1 && strings.ContainsAny(value[:1], `"'`) && value[0] == value[len(value)-1] {
			value = value[1 : len(value)-1]
		}
		values[key] = value
	}
	return values, err
}

// Missing is the error for a login that a credentials file lacks.
func Missing(table, path string, keys ...string) error {
	return fmt.Errorf("there is no login for %s: write %s= into %s, with mode 0600", table, strings.Join(keys, "= and "), path)
}
