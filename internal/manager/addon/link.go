package addon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/skip2/go-qrcode"

	"mothership/internal/addon/signin"
	"mothership/internal/cli"
	"mothership/internal/site"
)

const linkLife = 10 * time.Minute

func linkCommand() *cli.Command {
	return &cli.Command{
		Name: "link", Summary: "Print a link and a QR code that pair one device with the portal, as an admin",
		Example: "addon-manager link\naddon-manager link --list",
		Flags: []cli.Flag{
			cli.Duration("ttl", "how long the link waits for its device (default: 10m, at most 12h)"),
			cli.Bool("list", "list the devices that are signed in"), cli.String("revoke", "sign out the device with this `ID`"),
		},
		Run: func(ctx context.Context, call *cli.Call) error {
			store := signin.Store{Root: call.Env.Config}
			switch {
			case call.IsSet("revoke"):
				if err := store.End(call.String("revoke")); err != nil {
					return fmt.Errorf("%w; 'mothership portal --list' has the ids", err)
				}
				return call.Printf("The device is signed out.")
			case call.Bool("list"):
				return listDevices(call, store)
			}
			return printLink(ctx, call, store)
		},
	}
}

// printLink keeps the standard output for the link alone.
func printLink(ctx context.Context, call *cli.Call, store signin.Store) error {
	life, err := lifeOf(call, linkLife)
	if err != nil {
		return err
	}
	portal, expires := call.Env.Settings.Portal, time.Now().Add(life)
	code, err := store.NewLink(ctx, cli.UserName(), portal.AdminRole, expires)
	if err != nil {
		return err
	}
	link := portal.Origin() + "/#pair=" + code
	picture, err := qrcode.New(link, qrcode.Low)
	if err != nil {
		return err
	}
	if !call.Bool("json") {
		fmt.Fprint(call.Env.Log.Writer(), picture.ToSmallString(false))
		call.Env.Log.Infof("This link works once, until %s. The device that opens it stays an admin until it is revoked.", site.ShowTime(expires))
		if portal.URL == "" {
			call.Env.Log.Infof("For a phone, set portal.url to an address that the phone can reach.")
		}
	}
	return call.PrintAs(map[string]any{"link": link, "expires": expires}, func(w io.Writer) { fmt.Fprintln(w, link) })
}

func listDevices(call *cli.Call, store signin.Store) error {
	sessions, unreadable := store.Sessions()
	return errors.Join(unreadable, call.PrintAs(sessions, func(w io.Writer) {
		if len(sessions) == 0 {
			fmt.Fprintln(w, "No device is signed in.")
			return
		}
		row(w, "ID", "USER", "DEVICE", "SINCE", "BY")
		for _, s := range sessions {
			by := "single sign-on"
			if s.Paired {
				by = "link"
			}
			row(w, s.ID, s.User, s.Device, site.ShowTime(s.Since), by)
		}
	}))
}
