package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/engine"
	"mothership/internal/workload/store"
	"mothership/internal/workload/topology"
)

// PostgreSQL reads its password on its first start only, so a new password is set with psql, before anything that depends
// on the database starts. From then on it is set at each start. So every way back ends with the password of the container that
// runs: with the data or without it, after a kill, and with data that was set aside under another password.
//
// A database whose password has never been changed here is left alone. Its owner may have set another by hand.

// psql logs in with a variable of its own, since a PGPASSWORD of the container would win over that of the command.
const psql = `PGPASSWORD=$MOTHERSHIP_LOGIN psql -X -q -w -v ON_ERROR_STOP=1 -U "$POSTGRES_USER" -d postgres`

// rehearsePassword waits for the server, and changes the password in a transaction that it takes back.
const rehearsePassword = `until pg_isready -q -h 127.0.0.1 || [ $? -gt 2 ]; do sleep 0.1; done
` + psql + ` -c 'BEGIN; ALTER ROLE CURRENT_USER PASSWORD NULL; ROLLBACK'`

// setPassword takes the password from the container's own environment. psql hashes it, so no statement or log ever has it.
const setPassword = `printf '%s\n%s\n' "$POSTGRES_PASSWORD" "$POSTGRES_PASSWORD" | ` + psql + ` -c '\password'`

// changesPassword reports whether a database ran with another password before this pass.
func (d *Driver) changesPassword(name string) bool {
	spec := d.Specs[name]
	before := store.PasswordIn(d.former, store.DatabaseKey(name, spec))
	return spec.Postgres && before.Digest != "" && before.Digest != spec.Env[topology.PasswordVariable].Digest
}

// diffPassword starts a database again if a kill has come between its start and the change of its password.
func (d *Driver) diffPassword(name string, diff engine.Diff) engine.Diff {
	spec := d.Specs[name]
	if !spec.Postgres || diff.Action != "" {
		return diff
	}
	if isSet, known := d.Journal.Passwords[store.DatabaseKey(name, spec)]; known && !isSet || d.changesPassword(name) {
		return engine.UpdateFor(engine.Describe(engine.Interrupts, "its password is not set in PostgreSQL yet"))
	}
	return diff
}

// doWithPassword starts a container. If it is a database whose password changes, or has ever changed, it sets that too.
func (d *Driver) doWithPassword(ctx context.Context, w Work) error {
	spec := d.Specs[w.Name]
	key, changes := store.DatabaseKey(w.Name, spec), d.changesPassword(w.Name)
	var known bool
	d.locked(func() { _, known = d.Journal.Passwords[key] })
	if !spec.Postgres || !known && !changes {
		return d.doContainer(ctx, w)
	}
	if known {
		if err := d.notePassword(key, false); err != nil {
			return err
		}
	}
	if err := d.doContainer(ctx, w); err != nil {
		return err
	}
	err := d.setPassword(ctx, d.currentID(w), key, spec)
	if errors.Is(err, errNoPsql) && !changes { // it must not keep an app down whose password may well be right
		d.Env.Log.For(w.Name).Warnf("its password is left as it is: %s", errNoPsql)
		return d.notePassword(key, true)
	}
	return err
}

var errNoPsql = errors.New("psql cannot change the password from inside the container; it must be able to log in there as the database's username")

func (d *Driver) notePassword(key string, isSet bool) (err error) {
	d.locked(func() {
		if d.Journal.Passwords == nil {
			d.Journal.Passwords = map[string]bool{}
		}
		d.Journal.Passwords[key] = isSet
		err = d.Journal.Save()
	})
	return err
}

func (d *Driver) setPassword(ctx context.Context, id, key string, spec *topology.Container) error {
	limited, cancel := context.WithTimeout(ctx, spec.Health.Timeout)
	defer cancel()
	err := d.tryLogins(limited, id, key)
	switch {
	case err == nil:
		return d.notePassword(key, true)
	case ctx.Err() != nil:
		return errInterrupted
	case limited.Err() != nil:
		err = fmt.Errorf("PostgreSQL does not answer after %s, so its password cannot be set", spec.Health.Timeout)
	case engine.FaultOf(err).Reason == "socket":
		return err
	}
	return cmp.Or(d.Death(ctx, id), engine.FinalFault("password", err))
}

// tryLogins sets the password, with the first login that works. The official image asks for none on its socket.
func (d *Driver) tryLogins(ctx context.Context, id, key string) error {
	for i, candidate := range d.passwordsOf(key) {
		password, err := d.Client.SecretValue(ctx, secretName(candidate))
		if err != nil {
			continue // Podman no longer has it
		}
		if i == 0 && strings.ContainsAny(password, "\r\n") {
			return errors.New("the new password has several lines, and must be one line")
		}
		login := []string{"MOTHERSHIP_LOGIN=" + password}
		status, err := d.Client.RunInside(ctx, id, login, "sh", "-c", rehearsePassword)
		if err != nil {
			return err
		}
		if status != 0 {
			continue
		}
		if err := d.notePassword(key, false); err != nil {
			return err
		}
		if status, err = d.Client.RunInside(ctx, id, login, "sh", "-c", setPassword); err != nil || status == 0 {
			return err
		}
	}
	return errNoPsql
}

// passwordsOf lists the passwords that a database may have now. The first is the container's own.
func (d *Driver) passwordsOf(key string) (passwords []topology.Value) {
	all := []map[string]*topology.Container{d.Specs, d.former}
	for _, g := range d.KeptGraphs() {
		specs, _ := store.Specs(g) // it has been applied
		all = append(all, specs)
	}
	for _, specs := range all {
		if password := store.PasswordIn(specs, key); password.Digest != "" && !slices.Contains(passwords, password) {
			passwords = append(passwords, password)
		}
	}
	return passwords
}
