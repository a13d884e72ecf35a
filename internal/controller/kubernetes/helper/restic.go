package helper

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"time"

	"mothership/internal/backup/restic"
	"mothership/internal/backup/sftpfolder"
	"mothership/internal/controller/kubernetes/api"
	"mothership/internal/workload/copier"
)

// WithRestic is that of runner.Backups. A repository in a folder or behind SSH is reached through this machine, whose keys stay here.
func (c Crew) WithRestic(ctx context.Context, v copier.Visit, do func(restic.Client) error) error {
	p, err := c.start(ctx, "restic", v.Mounts)
	if err != nil {
		return err
	}
	session, err := p.serve(ctx, copier.JobsVerb)
	if err != nil {
		return err
	}
	defer session.Close()
	var serve server
	if folder := v.Access.Folder(); folder != "" {
		v.Job.Env = []string{"RESTIC_REPOSITORY=sftp:mothership:/"}
		serve = func(_ context.Context, connection io.ReadWriteCloser) error {
			return sftpfolder.Serve(connection, folder, v.Writes)
		}
	} else if ssh, err := v.Access.SSH(); err == nil {
		serve = func(ctx context.Context, connection io.ReadWriteCloser) error {
			cmd := exec.CommandContext(ctx, ssh[0], ssh[1:]...)
			cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = connection, connection, c.Env.Log.Writer(), time.Second
			return cmd.Run()
		}
	}
	client := restic.Client{Access: v.Access, Log: c.Env.Log.For(c.Record.Name), Run: session.Restic("restic", v.Job)}
	client.Cache = ""
	if serve != nil {
		client.SFTP, client.Run = []string{p.program, copier.RelayVerb, relaySocket}, p.relayed(client.Run, serve)
	}
	return do(client)
}

const relaySocket = "/mothership/relay"

// A server speaks SFTP on a connection, until that ends.
type server func(context.Context, io.ReadWriteCloser) error

// relayed gives each run of restic a socket in the container, behind which a server on this machine answers.
func (p *pod) relayed(run restic.Runner, serve server) restic.Runner {
	return func(ctx context.Context, args, env []string, stdout, stderr io.Writer) (int, error) {
		relaying, end := context.WithCancel(ctx)
		defer end()
		ours, theirs := net.Pipe()
		defer ours.Close()
		go func() {
			defer theirs.Close()
			// restic reports a connection that has failed, as it does for the server.
			_ = p.Client.Exec(relaying, p.name, []string{p.program, copier.AcceptVerb, relaySocket}, api.Streams{Stdin: theirs, Stdout: theirs})
		}()
		if _, err := ours.Read(make([]byte, 1)); err != nil {
			return 0, fmt.Errorf("the Job that runs restic takes no connection to the repository: %w", err)
		}
		go func() {
			defer ours.Close()
			_ = serve(relaying, ours)
		}()
		return run(ctx, args, env, stdout, stderr)
	}
}
