package restic

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// Access is all that it takes to open a repository.
type Access struct {
	// Location is a whole path, or starts with sftp:, s3: or rest:. It holds no password.
	Location string `json:"location"`
	Password string `json:"password"`
	// Credentials are restic's variables for the server, such as AWS_ACCESS_KEY_ID.
	Credentials map[string]string `json:"credentials,omitempty"`
	// Cache is restic's cache folder, or "" for none.
	Cache string `json:"cache,omitempty"`
}

// CredentialNames are the variables that a repository's credentials may have, by the start of its location.
var CredentialNames = map[string][]string{
	"s3":   {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"},
	"rest": {"RESTIC_REST_USERNAME", "RESTIC_REST_PASSWORD"},
}

var schemePattern = regexp.MustCompile(`^[a-z0-9]+:`)

// Scheme is sftp, s3 or rest, or "" for a folder.
func (a Access) Scheme() string { return strings.TrimSuffix(schemePattern.FindString(a.Location), ":") }

// Folder is the repository's folder, or "" if it is on a server.
func (a Access) Folder() string {
	if a.Scheme() != "" {
		return ""
	}
	return a.Location
}

// Parse reads a location as the owner wrote it. A login in the URL of a REST server moves into the credentials.
func Parse(location string) (a Access, err error) {
	a = Access{Location: strings.TrimPrefix(strings.TrimSpace(location), "local:"), Credentials: map[string]string{}}
	switch scheme := a.Scheme(); {
	case a.Location == "":
		err = errors.New("name the repository: a folder, sftp:USER@HOST:/PATH, s3:URL/BUCKET or rest:URL")
	case scheme == "" && strings.Contains(strings.Split(a.Location, "/")[0], ":"):
		err = fmt.Errorf("%q is no folder: for a server that is reached by SSH, write sftp:USER@HOST:/PATH", a.Location)
	case scheme == "":
		a.Location, err = filepath.Abs(a.Location)
	case scheme == "sftp":
		_, err = a.SSH()
	case scheme == "rest" || scheme == "s3":
		err = a.takeLogin()
	default:
		err = fmt.Errorf("a repository cannot start with %s: use a folder, sftp:USER@HOST:/PATH, s3:URL/BUCKET or rest:URL", scheme)
	}
	return a, err
}

func (a *Access) takeLogin() error {
	scheme := a.Scheme()
	address, err := url.Parse(strings.TrimPrefix(a.Location, scheme+":"))
	if !strings.Contains(a.Location, "@") {
		return nil
	}
	if err != nil || address.User == nil {
		return errors.New("the login in the repository's URL cannot be read: leave it out, and pass --credentials-file")
	}
	names := CredentialNames[scheme]
	a.Credentials[names[0]] = address.User.Username()
	a.Credentials[names[1]], _ = address.User.Password()
	address.User = nil
	a.Location = scheme + ":" + address.String()
	return nil
}

var (
	sftpShort = regexp.MustCompile(`^sftp:(?:(\w[\w.@-]*)@)?(\w[\w.-]*)():.+$`)
	sftpURL   = regexp.MustCompile(`^sftp://(?:(\w[\w.@-]*)@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\])(?::(\d+))?/.+$`)
)

// SSH is the command that reaches an SFTP repository. It asks nothing, since nobody is there at night. No word of it needs quotes.
func (a Access) SSH() ([]string, error) {
	found := sftpURL.FindStringSubmatch(a.Location)
	if found == nil {
		found = sftpShort.FindStringSubmatch(a.Location)
	}
	if found == nil {
		return nil, errors.New("write an SFTP repository as sftp:USER@HOST:/PATH or sftp://USER@HOST:PORT//PATH, without a password")
	}
	command := []string{"ssh", "-oBatchMode=yes", "-oConnectTimeout=30", "-oServerAliveInterval=30"}
	if found[1] != "" {
		command = append(command, "-l", found[1])
	}
	if found[3] != "" {
		command = append(command, "-p", found[3])
	}
	return append(command, strings.Trim(found[2], "[]"), "-s", "sftp"), nil
}
