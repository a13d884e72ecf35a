package adapter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/controller/podman/helper"
	"mothership/internal/files"
	"mothership/internal/workload/copier"
)

// systemFolders have what this machine's restic may need to run: libraries, and the certificates of public authorities.
var systemFolders = []string{"/usr", "/bin", "/lib", "/lib64", "/nix/store", "/etc/ssl", "/etc/static", "/etc/pki"}

// passedOn are the variables that restic gets in the container as it would on the host.
var passedOn = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"}

// The paths in the container of what restic needs.
const (
	resticPath     = "/mothership/restic"
	cachePath      = "/mothership/cache"
	relayPath      = "/mothership/relay"
	repositoryPath = "/mothership/repository"
)

// WithRestic runs restic in a container. To write to the repository it runs as this user, who must own what it leaves there.
// Otherwise it runs as root, to give files their owners.
func (a adapter) WithRestic(ctx context.Context, v copier.Visit, do func(restic.Client) error) error {
	container := helper.Helper{Name: fmt.Sprintf("mothership-restic-%s-%.8s", a.Record.Name, a.Key.Digest("site")), Mounts: maps.Clone(v.Mounts), OnHost: true}
	program, err := a.provideRestic(ctx, &container)
	if err != nil {
		return err
	}
	client := restic.Client{Access: v.Access, Log: a.Env.Log.For(a.Record.Name)}
	client.Cache = ""
	if folder := v.Access.Folder(); folder != "" {
		container.Mounts[repositoryPath] = copier.Mount{Path: folder, Writable: v.Writes}
		v.Job.Env = []string{"RESTIC_REPOSITORY=" + repositoryPath}
	}
	if v.Writes && files.Exists(v.Access.Cache) {
		container.Mounts[cachePath], client.Cache = copier.Mount{Path: v.Access.Cache, Writable: true}, cachePath
	}
	if v.Writes && a.Client.Direct && os.Getuid() != 0 { // under a rootless Podman, the container's root is this user
		v.Job.User = thisUser()
	}
	if ssh, err := v.Access.SSH(); err == nil {
		dir, stop, err := a.relaySSH(ctx, ssh)
		if err != nil {
			return err
		}
		defer stop()
		container.Mounts[relayPath], client.SFTP = copier.Mount{Path: dir}, helper.Relay(relayPath+"/"+relaySocket)
	}
	session, err := helper.StartHelper(ctx, a.Env, container)
	if err != nil {
		return err
	}
	defer session.Close()
	v.Job.Env = append(inherited(), v.Job.Env...)
	client.Run = session.Restic(program, v.Job)
	return do(client)
}

func inherited() (env []string) {
	for _, name := range passedOn {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func thisUser() *syscall.Credential {
	user := &syscall.Credential{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())}
	groups, _ := os.Getgroups() // without them, a folder that only a group may write to is refused
	for _, group := range groups {
		user.Groups = append(user.Groups, uint32(group))
	}
	return user
}

// provideRestic gives the container the image of the settings, or this machine's own restic. It returns the program's name there.
func (a adapter) provideRestic(ctx context.Context, container *helper.Helper) (string, error) {
	if file := os.Getenv("SSL_CERT_FILE"); files.Exists(file) {
		container.Mounts[file] = copier.Mount{Path: file}
	}
	if container.Image = a.Env.Settings.Backup.Image; container.Image != "" {
		image, err := a.Client.Image(ctx, container.Image)
		if err == nil && image == nil {
			err = a.Client.Pull(ctx, container.Image)
		}
		return "restic", err
	}
	path, err := restic.Program()
	container.Mounts[resticPath] = copier.Mount{Path: path}
	for _, folder := range systemFolders {
		if files.Exists(folder) {
			container.Mounts[folder] = copier.Mount{Path: folder}
		}
	}
	return resticPath, err
}

const relaySocket = "ssh"

// relaySSH runs ssh on the host for each connection to a socket, so that the user's own keys and settings count, and stay outside the container.
func (a adapter) relaySSH(ctx context.Context, ssh []string) (dir string, stop func(), err error) {
	if dir, err = backup.WorkDir(a.Env.Config); err != nil {
		return "", nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	// The whole path may be too long for a socket.
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", filepath.Join("/proc/self/fd", fmt.Sprint(folder.Fd()), relaySocket))
	if err != nil {
		return "", nil, errors.Join(err, folder.Close())
	}
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go a.serveSSH(ctx, ssh, connection.(*net.UnixConn))
		}
	}()
	return dir, func() { _ = errors.Join(listener.Close(), folder.Close(), os.RemoveAll(dir)) }, nil
}

// serveSSH ends when restic hangs up. restic reports an ssh that has failed.
func (a adapter) serveSSH(ctx context.Context, ssh []string, connection *net.UnixConn) {
	defer connection.Close()
	socket, err := connection.File()
	if err != nil {
		return
	}
	defer socket.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), ssh[0], ssh[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = socket, socket, a.Env.Log.Writer()
	_ = cmd.Run()
}
