package site

import (
	"context"
	"errors"
	"fmt"

	"mothership/internal/cli"
	"mothership/internal/component/control"
)

// setUpBackups asks where backups go, if someone is there to answer. The recovery sheet goes to standard output, or beside a result in JSON to the log.
func setUpBackups(ctx context.Context, call *cli.Call) error {
	location := call.String("backup")
	if !call.IsSet("backup") && !call.Bool("force") {
		location = call.Ask("Where should backups go? Name a folder on another disk, sftp:USER@HOST:/PATH, s3:… or rest:…, or nothing to decide later:")
	}
	if location == "" {
		return nil
	}
	sheet := call.Stdout
	if call.Bool("json") {
		sheet = call.Env.Log.Writer()
	}
	if code, err := control.Run(ctx, call.Env, sheet, "backup-manager", "init", "--", location); code != 0 {
		return errors.Join(fmt.Errorf("the site is set up, but has no backups yet: run 'mothership backup init REPOSITORY'"), err)
	}
	return nil
}
