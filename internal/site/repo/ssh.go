package repo

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"

	"mothership/internal/files"
	"mothership/internal/site/settings"
)

// authFor returns the way to sign in at address. Only SSH needs one; HTTPS takes its login from the address.
func authFor(address string) (transport.AuthMethod, error) {
	endpoint, err := transport.NewEndpoint(address)
	if err != nil {
		return nil, fmt.Errorf("%q is not a git address", Redact(address))
	}
	if endpoint.Protocol != "ssh" {
		return nil, nil //nolint:nilnil // go-git takes nil for "none"
	}
	option := func(key string) string { return gitssh.DefaultSSHConfig.Get(endpoint.Host, key) }
	dir := filepath.Join(settings.Home(), ".ssh")
	knownFiles := filepath.SplitList(os.Getenv("SSH_KNOWN_HOSTS"))
	if len(knownFiles) == 0 {
		knownFiles = []string{filepath.Join(dir, "known_hosts"), "/etc/ssh/ssh_known_hosts"}
	}
	if !slices.ContainsFunc(knownFiles, files.Exists) {
		return nil, fmt.Errorf("the host key of %s is not known: connect once with ssh, which adds it to %s", endpoint.Host, knownFiles[0])
	}
	known, err := gitssh.NewKnownHostsDb(knownFiles...)
	if err != nil {
		return nil, err
	}
	host, port := endpoint.Host, strconv.Itoa(cmp.Or(endpoint.Port, 22))
	if alias := option("Hostname"); alias != "" {
		host, port = alias, cmp.Or(option("Port"), port)
	}
	login := cmp.Or(endpoint.User, option("User"))
	if me, err := user.Current(); login == "" && err == nil {
		login = me.Username
	}
	keyFiles := []string{strings.Replace(option("IdentityFile"), "~", settings.Home(), 1)}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		keyFiles = append(keyFiles, filepath.Join(dir, name))
	}
	return sshAuth{
		User: login, Auth: []ssh.AuthMethod{ssh.PublicKeys(signers(login, keyFiles)...)}, Timeout: 30 * time.Second,
		HostKeyCallback: known.HostKeyCallback(),
		// Without this the server may offer a kind of key that is not on file, which looks like a changed key.
		HostKeyAlgorithms: known.HostKeyAlgorithms(net.JoinHostPort(host, port)),
	}, nil
}

// signers are the agent's keys, if there is an agent, and the key files that have no passphrase.
func signers(login string, keyFiles []string) (list []ssh.Signer) {
	if agent, err := gitssh.NewSSHAgentAuth(login); err == nil {
		list, _ = agent.Callback()
	}
	for _, path := range keyFiles {
		if key, err := gitssh.NewPublicKeysFromFile(login, path, ""); err == nil {
			list = append(list, key.Signer)
		}
	}
	return list
}

type sshAuth ssh.ClientConfig

func (sshAuth) Name() string     { return "ssh-public-keys" }
func (a sshAuth) String() string { return a.Name() }

func (a sshAuth) ClientConfig() (*ssh.ClientConfig, error) {
	config := ssh.ClientConfig(a)
	return &config, nil
}
