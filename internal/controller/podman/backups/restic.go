package backups

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/controller/podman/copier"
	"mothership/internal/files"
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

// A visit is one stay of restic beside some data.
type visit struct {
	access restic.Access
	mounts map[string]copier.Mount
	// job is done with each run of restic.
	job copier.Job
	// writes says that restic writes to the repository. It then runs as this user, who must own what it leaves there.
	// Otherwise it runs as root, to give files their owners, and can change nothing of the repository's folder.
	writes bool
}

// withRestic runs restic in a container.
func (w *work) withRestic(ctx context.Context, v visit, do func(restic.Client) error) error {
	helper := copier.Helper{Name: fmt.Sprintf("mothership-restic-%s-%.8s", w.Record.Name, w.Key.Digest("site")), Mounts: maps.Clone(v.mounts), OnHost: true}
	program, err := w.provideRestic(ctx, &helper)
	if err != nil {
		return err
	}
	client := restic.Client{Access: v.access, Log: w.Env.Log.For(w.Record.Name)}
	client.Cache = ""
	if folder := v.access.Folder(); folder != "" {
		helper.Mounts[repositoryPath] = copier.Mount{Path: folder, Writable: v.writes}
		v.job.Env = []string{"RESTIC_REPOSITORY=" + repositoryPath}
	}
	if v.writes && files.Exists(v.access.Cache) {
		helper.Mounts[cachePath], client.Cache = copier.Mount{Path: v.access.Cache, Writable: true}, cachePath
	}
	if v.writes && w.Client.Direct && os.Getuid() != 0 { // under a rootless Podman, the container's root is this user
		v.job.User = thisUser()
	}
	if ssh, err := v.access.SSH(); err == nil {
		dir, stop, err := w.relaySSH(ctx, ssh)
		if err != nil {
			return err
		}
		defer stop()
		helper.Mounts[relayPath], client.SFTP = copier.Mount{Path: dir}, copier.Relay(relayPath+"/"+relaySocket)
	}
	session, err := copier.StartHelper(ctx, w.Env, helper)
	if err != nil {
		return err
	}
	defer session.Close()
	client.Run = func(ctx context.Context, args, env []string, stdout, stderr io.Writer) (int, error) {
		job := v.job
		job.Command, job.Env = append([]string{program}, args...), slices.Concat(inherited(), env, job.Env)
		return session.Do(ctx, job, stdout, stderr)
	}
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
func (w *work) provideRestic(ctx context.Context, helper *copier.Helper) (string, error) {
	if file := os.Getenv("SSL_CERT_FILE"); files.Exists(file) {
		helper.Mounts[file] = copier.Mount{Path: file}
	}
	if helper.Image = w.Env.Settings.Backup.Image; helper.Image != "" {
		image, err := w.Client.Image(ctx, helper.Image)
		if err == nil && image == nil {
			err = w.Client.Pull(ctx, helper.Image)
		}
		return "restic", err
	}
	path, err := restic.Program()
	helper.Mounts[resticPath] = copier.Mount{Path: path}
	for _, folder := range systemFolders {
		if files.Exists(folder) {
			helper.Mounts[folder] = copier.Mount{Path: folder}
		}
	}
	return resticPath, err
}

const relaySocket = "ssh"

// relaySSH runs ssh on the host for each connection to a socket, so that the user's own keys and settings count, and stay outside the container.
func (w *work) relaySSH(ctx context.Context, ssh []string) (dir string, stop func(), err error) {
	if dir, err = backup.WorkDir(w.Env.Config); err != nil {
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
			go w.serveSSH(ctx, ssh, connection.(*net.UnixConn))
		}
	}()
	return dir, func() { _ = errors.Join(listener.Close(), folder.Close(), os.RemoveAll(dir)) }, nil
}

// serveSSH ends when restic hangs up. restic reports an ssh that has failed.
func (w *work) serveSSH(ctx context.Context, ssh []string, connection *net.UnixConn) {
	defer connection.Close()
	socket, err := connection.File()
	if err != nil {
		return
	}
	defer socket.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), ssh[0], ssh[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = socket, socket, w.Env.Log.Writer()
	_ = cmd.Run()
}
