package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"mothership/internal/device/https"
	"mothership/internal/site/settings"
)

// leaveSession drops what only a login session has, so that no check passes on something that the units lack.
func (e *exam) leaveSession() error {
	err := os.Unsetenv("SSH_AUTH_SOCK")
	config := e.env.Settings
	authentik := https.CredentialsFile(config.Authentik, https.AuthentikCredentials)
	opnsense := https.CredentialsFile(config.OPNsense, https.OPNsenseCredentials)
	for _, login := range []struct {
		variable, key, file string
		used                bool
	}{
		{"AUTHENTIK_URL", "url", authentik, config.Authentik.URL == ""},
		{"AUTHENTIK_TOKEN", "token", authentik, true},
		{"OPNSENSE_TOKEN", "key", opnsense, config.OPNsense.URL != ""},
		{"OPNSENSE_SECRET", "secret", opnsense, config.OPNsense.URL != ""},
	} {
		if login.used && os.Getenv(login.variable) != "" {
			e.add("credentials", login.variable, fmt.Errorf(
				"this login has the variable, and the nightly run does not: write its value as %s= into %s, with mode 0600, and unset it", login.key, login.file))
		}
		err = errors.Join(err, os.Unsetenv(login.variable))
	}
	return err
}

// outsideHome fails for a program that is only in the user's home, where a login looks and the units do not.
func (e *exam) outsideHome(program string) error {
	if !e.hasUnits {
		return nil
	}
	var problem error
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(folder, program))
		if err != nil {
			continue
		}
		if !strings.HasPrefix(path, filepath.Clean(settings.Home())+"/") {
			return nil
		}
		problem = fmt.Errorf("this login finds %s, and the units do not look in the home: install it for the whole host, such as in /usr/local/bin", path)
	}
	return problem
}
