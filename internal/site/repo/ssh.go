package repo

import (
	"cmp"
	"context"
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
)

// sshAuthFor returns where and how to sign in, by the user's SSH config.
func sshAuthFor(ctx context.Context, endpoint *transport.Endpoint) (transport.AuthMethod, error) {
	config, err := sshConfigFor(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	for _, option := range []string{"ProxyJump", "ProxyCommand"} {
		if proxy := config.value(strings.ToLower(option)); proxy != "" && proxy != "none" {
			return nil, fmt.Errorf("the SSH config sets %s for %s, which Mothership does not support: use HTTPS, or a direct route", option, endpoint.Host)
		}
	}
	port, _ := strconv.Atoi(config.value("port")) // 0 without ssh
	auth := &sshAuth{host: cmp.Or(config.value("hostname"), endpoint.Host), port: cmp.Or(port, endpoint.Port, 22)}
	known, err := knownHostsFiles(config, endpoint.Host)
	if err != nil {
		return nil, err
	}
	hosts, err := gitssh.NewKnownHostsDb(known...)
	if err != nil {
		return nil, err
	}
	// ssh files the key of a host with a HostKeyAlias under that name alone.
	filedAs := net.JoinHostPort(auth.host, strconv.Itoa(auth.port))
	if alias := config.value("hostkeyalias"); alias != "" {
		filedAs = net.JoinHostPort(alias, "22")
	}
	login := cmp.Or(endpoint.User, config.value("user"))
	if me, err := user.Current(); login == "" && err == nil {
		login = me.Username
	}
	keyFiles := inHome(slices.Concat(config["identityfile"], []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}))
	auth.config = ssh.ClientConfig{
		User: login, Auth: []ssh.AuthMethod{ssh.PublicKeys(signers(login, keyFiles)...)}, Timeout: 30 * time.Second,
		HostKeyCallback: func(_ string, remote net.Addr, key ssh.PublicKey) error {
			return hosts.HostKeyCallback()(filedAs, remote, key)
		},
		// Without this the server may offer a kind of key that is not on file, which looks like a changed key.
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(filedAs),
	}
	return auth, nil
}

func knownHostsFiles(config sshConfig, host string) ([]string, error) {
	paths := filepath.SplitList(os.Getenv("SSH_KNOWN_HOSTS"))
	if len(paths) == 0 {
		configured := strings.Fields(config.value("userknownhostsfile") + " " + config.value("globalknownhostsfile"))
		paths = inHome(append([]string{"~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"}, configured...))
	}
	if !slices.ContainsFunc(paths, files.Exists) {
		return nil, fmt.Errorf("the host key of %s is not known: connect once with ssh, which adds it to %s", host, paths[0])
	}
	return paths, nil
}

// signers are the agent's keys, if there is an agent, and the key files that have no passphrase.
func signers(login string, keyFiles []string) (list []ssh.Signer) {
	if agent, err := gitssh.NewSSHAgentAuth(login); err == nil {
		list, _ = agent.Callback()
	}
	for i, path := range keyFiles {
		if slices.Contains(keyFiles[:i], path) { // a server allows only a few attempts
			continue
		}
		if key, err := gitssh.NewPublicKeysFromFile(login, path, ""); err == nil {
			list = append(list, key.Signer)
		}
	}
	return list
}

// An sshAuth is a login, with the host and port that the SSH config gives for the address.
type sshAuth struct {
	config ssh.ClientConfig
	host   string
	port   int
}

func (*sshAuth) Name() string     { return "ssh-public-keys" }
func (a *sshAuth) String() string { return a.Name() }

func (a *sshAuth) ClientConfig() (*ssh.ClientConfig, error) {
	config := a.config
	return &config, nil
}
