package identity

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"mothership/internal/component/process"
	"mothership/internal/device/ssh"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/identity"
	"mothership/internal/module"
	"mothership/internal/site/local"
)

//go:embed deliver.sh
var deliverScript string

// Exit statuses: that of deliver.sh for a unit that did not restart, and ssh's own.
const (
	notRestarted = 3
	noConnection = 255
)

// A delivery is where a module's guest takes its OIDC client: a file, and a unit that reads it.
type delivery struct {
	host, file, unit string
	// asked says that the module names either, and named that it names the unit. The usual one need not exist.
	asked, named bool
}

var (
	plainPath = regexp.MustCompile(`^(/[\w.@-]+)+$`)
	plainName = regexp.MustCompile(`^\w[\w.@:-]*$`)
)

// deliveryOf reads identity.secretsEnv and identity.configureService. A guest that is built on the site's templates
// is known to let the site's user in, so it gets its client in the usual place without asking.
func deliveryOf(env local.Env, m module.Module) (d delivery, wanted bool, err error) {
	fields, base := m.Fields.Object("identity"), strings.TrimSuffix(m.Name, "-"+m.Environment())
	file, unit := fields.String("secretsEnv"), fields.String("configureService")
	templated := slices.ContainsFunc(m.Dependencies(), func(on module.Dependency) bool { return on.Provider() == "templates" })
	if file+unit == "" && !templated {
		return d, false, nil
	}
	if !m.HasGuest() {
		env.Log.Warnf("%s: has no guest to take its OIDC client, which is in %s", module.File(m.Name), identity.ClientFile(env.Config, identity.Slug(m.Name), ".env"))
		return d, false, nil
	}
	d = delivery{m.Host(), cmp.Or(file, "/etc/secrets/"+base+".env"), cmp.Or(unit, base+"-configure-oidc.service"), file+unit != "", unit != ""}
	var found finding.List
	if !plainName.MatchString(d.host) { // the owner's ssh_config may put it into a command
		found.Errorf(module.File(m.Name), "vmname", "%q is not the name of a host", d.host)
	}
	if !plainPath.MatchString(d.file) {
		found.Errorf(module.File(m.Name), "identity.secretsEnv", "%q is not a path such as /etc/secrets/app.env", d.file)
	}
	if !plainName.MatchString(d.unit) {
		found.Errorf(module.File(m.Name), "identity.configureService", "%q is not the name of a unit, or none", d.unit)
	}
	return d, true, found.Err()
}

// handOver delivers the client. That fails only the install of a module that asks for it: rolling an update back would mend nothing,
// and many a guest runs well without. Otherwise the delivery is deferred, and the next update tries again.
func (d delivery) handOver(ctx context.Context, env local.Env, name string, first bool) error {
	tries := 3
	if first { // it may still be starting
		tries = 8
	}
	err := d.send(ctx, env, identity.ClientFile(env.Config, identity.Slug(name), ".env"), tries)
	if err == nil || first && d.asked || ctx.Err() != nil {
		return err
	}
	return engine.Defer("%s: %s", name, strings.Join(strings.Fields(err.Error()), " "))
}

// send gives the guest the client in a file. The secret travels on standard input, and so is in no process list.
func (d delivery) send(ctx context.Context, env local.Env, clientFile string, tries int) error {
	client, err := files.Read(clientFile)
	if err != nil {
		return err
	}
	command := fmt.Sprintf("sudo -n sh -c '%s' deliver.sh %s %s", strings.ReplaceAll(deliverScript, "'", `'\''`), d.file, d.unit)
	argv := ssh.Guest(d.host, command)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	err = engine.Retry(ctx, tries, nil, func() error {
		err := process.Run(ctx, env, process.Call{Path: argv[0], Args: argv[1:], Stdin: bytes.NewReader(client)})
		switch process.Status(err) {
		case 0:
			return nil
		case notRestarted:
			if d.named {
				env.Log.Warnf("%s on %s did not restart, so the app may take its new OIDC client only at its next boot: %s", d.unit, d.host, err)
			}
			return nil
		case noConnection:
			return engine.TransientFault("unreachable", err)
		}
		return engine.PermanentFault("refused", err)
	})
	if err != nil {
		return fmt.Errorf("write the OIDC client to %s on %s: %w", d.file, d.host, err)
	}
	return nil
}
