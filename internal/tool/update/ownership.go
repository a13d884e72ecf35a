package update

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"strconv"

	"mothership/internal/cli"
	"mothership/internal/site"
	"mothership/internal/site/repo"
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
	repair := &ownership.Repair{Owner: ownership.Owner{Home: account.HomeDir}}
	repair.UID, _ = strconv.Atoi(account.Uid) // always numbers on Linux
	repair.GID, _ = strconv.Atoi(account.Gid)
	err = errors.Join(repair.Folder(call.Env.Config.Dir), repair.Folder(call.Env.Settings.BinDir))
	if err := privilege.Lower(call.Env.Config.Dir); err != nil {
		return err
	}
	s, _ := call.Env.Config.Site() // the next step reports a site.json that cannot be read
	for _, r := range s.Repositories {
		err = errors.Join(err, repairCheckout(repair, r))
	}
	for _, dir := range repair.Outside {
		call.Env.Log.Infof("%s is left alone: it is not beneath %s", dir, repair.Home)
	}
	if err != nil {
		return err
	}
	return call.Printf("files given back to %s: %d", name, repair.Changed)
}

// repairCheckout begins with the git folder, since it is the site's user who then reads which files are tracked.
func repairCheckout(repair *ownership.Repair, r site.Repository) error {
	asRoot := func(tracked []string) error {
		defer privilege.Raise()()
		return repair.Checkout(r.Path, tracked)
	}
	err := asRoot(nil)
	if tracked, _ := repo.TrackedAt(r, ""); tracked != nil { // the pull reports a checkout that is missing or damaged
		err = errors.Join(err, asRoot(tracked.Paths))
	}
	return err
}
