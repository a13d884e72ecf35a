// Package driver does one request on a repository, with this machine's restic.
package driver

import (
	"context"
	"fmt"
	"os"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/site/local"
)

// Do answers a request. Its failure is in the reply.
func Do(ctx context.Context, env local.Env, r backup.RepositoryRequest) (reply backup.RepositoryReply) {
	var err error
	switch client := restic.Here(r.Access, env.Log, ""); r.Action {
	case backup.Init:
		err = client.Init(ctx)
	case backup.List:
		reply.Snapshots, err = client.Snapshots(ctx)
	case backup.SaveFiles:
		reply.Summary, err = client.Backup(ctx, r.Backup)
	case backup.FetchFiles:
		reply.Files, err = client.Restore(ctx, r.Restore)
	case backup.Forget:
		if err = client.Forget(ctx, r.IDs); err == nil {
			err = client.Prune(ctx)
		}
	case backup.Check:
		reply.Broken, err = client.Check(ctx, r.Part, r.Parts)
	case backup.DropBroken:
		err = dropBroken(ctx, env, r)
	case backup.MarkDamaged:
		err = client.MarkDamaged(ctx, r.IDs)
	default:
		err = fmt.Errorf("there is no action %q", r.Action)
	}
	reply.Failure = backup.Failed(err)
	return reply
}

// dropBroken works in a folder of its own, for the copies of the packs that restic makes.
func dropBroken(ctx context.Context, env local.Env, r backup.RepositoryRequest) error {
	dir, err := backup.WorkDir(env.Config)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return restic.Here(r.Access, env.Log, dir).DropBroken(ctx, r.IDs)
}
