package update

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"strconv"

	"mothership/internal/cli"
	"mothership/internal/tool/update/ownership"
	"mothership/internal/tool/update/privilege"
)

func repairOwnershipCommand() *cli.Command {
	return &cli.Command{
		Name: "repair-ownership", Summary: "As root, give the site's user back its config and checkouts",
		Example: "sudo update-tappaas repair-ownership",
		Flags:   []cli.Flag{cli.String("user", "the site's user `NAME` (default: tappaas)")}, Tolerant: true,
		Run: repairOwnership,
	}
}

func repairOwnership(_ context.Context, call *cli.Call) error {
	name := cmp.Or(call.String("user"), "tappaas")
	account, err := user.Lookup(name)
	switch {
	case os.Geteuid() != 0:
		return call.Printf("skipped: only root can change ownership")
	case errors.As(err, new(user.UnknownUserError)):
		return call.Printf("skipped: there is no user %q", name)
	case err != nil:
		return err
	}
	owner := ownership.Owner{Home: account.HomeDir}
	owner.UID, _ = strconv.Atoi(account.Uid) // always numbers on Linux
	owner.GID, _ = strconv.Atoi(account.Gid)
	changed, outside, err := ownership.Repair(owner, []string{call.Env.Config.Dir, call.Env.Settings.BinDir})
	if err := privilege.Lower(call.Env.Config.Dir); err != nil {
		return err
	}
	s, _ := call.Env.Config.Site() // the next step reports a site.json that cannot be read
	defer privilege.Raise()()
	for _, r := range s.Repositories {
		more, left, problem := ownership.Repair(owner, []string{r.Path})
		changed, outside, err = changed+more, append(outside, left...), errors.Join(err, problem)
	}
	for _, dir := range outside {
		call.Env.Log.Infof("%s is left alone: it is not beneath %s", dir, owner.Home)
	}
	if err != nil {
		return err
	}
	return call.Printf("files given back to %s: %d", name, changed)
}
