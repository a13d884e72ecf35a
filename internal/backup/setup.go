// Package backup holds the rules of backups: where they go, what each holds, when one is due, and which are kept.
// It runs nothing, and knows no runtime. backup-manager applies the rules; restic-controller and the runtime's controller do the work.
package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"mothership/internal/backup/restic"
	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/internal/workload/secret"
)

// A Role tells a site's repositories apart.
type Role string

// The roles.
const (
	Main    Role = "main"
	Offsite Role = "offsite"
)

// Roles lists them in the order in which they are written to.
var Roles = []Role{Main, Offsite}

// A Setup says where a site's backups go. The passwords lie among the secrets.
type Setup struct {
	// Machine is the host name that this machine's snapshots bear. A recovered site gets a new one.
	Machine string `json:"machine"`
	// Earlier has each machine that the site ran on before, with the time at which the site was recovered from its backups.
	Earlier      map[string]time.Time `json:"earlier,omitempty"`
	Repositories map[Role]Repository  `json:"repositories"`
}

// A Repository is one place that backups go to.
type Repository struct {
	Location string    `json:"location"`
	Since    time.Time `json:"since"`
}

// ErrNotSetUp means that the site has no repository.
var ErrNotSetUp = errors.New("this site has no backups: set them up with 'mothership backup init REPOSITORY'")

// Dir names a file among the records of backups.
func Dir(root site.Root, parts ...string) string {
	return root.State("backup", filepath.Join(parts...))
}

// SetupFile is where the Setup is recorded.
func SetupFile(root site.Root) string { return Dir(root, "setup.json") }

// ReadSetup returns the site's Setup, which has no repository if backups are not set up.
func ReadSetup(root site.Root) (Setup, error) {
	s := Setup{Earlier: map[string]time.Time{}, Repositories: map[Role]Repository{}}
	_, err := files.ReadJSON(SetupFile(root), &s)
	return s, err
}

// Save writes the Setup.
func (s Setup) Save(root site.Root) error { return files.WriteJSON(SetupFile(root), s, files.Public) }

// Has reports whether the site has a repository in a role.
func (s Setup) Has(role Role) bool { return s.Repositories[role].Location != "" }

func secretsOf(root site.Root, role Role) string {
	return root.State("secrets", ".backup", string(role))
}

// PasswordFile holds a repository's password.
func PasswordFile(root site.Root, role Role) string {
	return filepath.Join(secretsOf(root, role), "password")
}

// Access reads the secrets of a repository.
func (s Setup) Access(root site.Root, role Role) (a restic.Access, err error) {
	if !s.Has(Main) {
		return a, ErrNotSetUp
	}
	if !s.Has(role) {
		return a, errors.New("this site has no off-site repository: add one with 'mothership backup init REPOSITORY --offsite'")
	}
	a = restic.Access{Location: s.Repositories[role].Location, Credentials: map[string]string{}, Cache: Dir(root, "cache")}
	if a.Password, err = files.ReadSecret(PasswordFile(root, role)); err != nil {
		return a, fmt.Errorf("the password of %s cannot be read (%w): write the password of the recovery sheet into that file", a.Location, err)
	}
	for _, name := range restic.CredentialNames[a.Scheme()] {
		value, err := files.ReadSecret(filepath.Join(secretsOf(root, role), name))
		if err == nil {
			a.Credentials[name] = value
		} else if !errors.Is(err, fs.ErrNotExist) {
			return a, err
		}
	}
	return a, nil
}

// Use records a repository with its secrets. The password of a repository that it replaces is kept, as that may be the only copy.
func (s Setup) Use(root site.Root, role Role, a restic.Access) error {
	file := PasswordFile(root, role)
	if old, err := files.ReadSecret(file); err == nil && old != a.Password {
		if err := secret.Write(root, file+"-until-"+time.Now().UTC().Format("20060102-150405"), old); err != nil {
			return err
		}
	}
	err := secret.Write(root, file, a.Password)
	for _, name := range restic.CredentialNames[a.Scheme()] {
		path := filepath.Join(secretsOf(root, role), name)
		if value := a.Credentials[name]; value != "" {
			err = errors.Join(err, secret.Write(root, path, value))
		} else {
			err = errors.Join(err, files.Remove(path))
		}
	}
	if err != nil {
		return err
	}
	if s.Repositories[role].Location != a.Location {
		s.Repositories[role] = Repository{Location: a.Location, Since: time.Now()}
	}
	return s.Save(root)
}

// WorkDir makes an empty folder that only this user can read. The holder of the Lock empties WorkRoot.
func WorkDir(root site.Root) (string, error) {
	if err := files.MakeDir(WorkRoot(root), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(WorkRoot(root), "")
}

// WorkRoot holds the folders of WorkDir. They are not under /tmp, which a unit has for itself alone.
func WorkRoot(root site.Root) string { return Dir(root, "work") }

// LockName names the lock that keeps backups, restores and trials of a site apart.
const LockName = "backup"

// RecoveryFile is there from the start of a recovery until all is back.
func RecoveryFile(root site.Root) string { return Dir(root, "recovery.json") }
