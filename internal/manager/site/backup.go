package site

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/component/control"
)

// setUpBackups asks where backups go, if someone is there to answer. The recovery sheet goes to standard output, or beside a result in JSON to the log.
func setUpBackups(ctx context.Context, call *cli.Call) error {
	location := call.String("backup")
	if !call.IsSet("backup") && !call.Bool("force") {
		location = call.Ask("Where should backups go? Name a whole path on another disk, sftp:USER@HOST:/PATH, s3:URL or rest:URL, or nothing:")
		if !strings.HasPrefix(location, "/") && !strings.Contains(location, ":") { // "no" is not the name of a folder
			call.Env.Log.Infof("no backups are set up; do that later with 'mothership backup init'")
			return nil
		}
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
