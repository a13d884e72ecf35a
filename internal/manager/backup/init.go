package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/cli"
	"mothership/internal/engine"
	"mothership/internal/files"
	"mothership/internal/site/problem"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// givenAccess reads the repository that the command line names. Credentials come from a file of NAME=VALUE lines, or from the environment.
func givenAccess(call *cli.Call) (a restic.Access, err error) {
	if a, err = restic.Parse(call.Arg(0)); err != nil {
		return a, err
	}
	names := restic.CredentialNames[a.Scheme()]
	for _, name := range names {
		if value := os.Getenv(name); value != "" && a.Credentials[name] == "" {
			a.Credentials[name] = value
		}
	}
	if file := call.String("credentials-file"); file != "" {
		if err := readCredentials(file, names, a.Credentials); err != nil {
			return a, err
		}
	}
	if a.Scheme() == "s3" && (a.Credentials[names[0]] == "" || a.Credentials[names[1]] == "") {
		return a, fmt.Errorf("S3 needs %s and %s: pass --credentials-file", names[0], names[1])
	}
	if file := call.String("password-file"); file != "" {
		a.Password, err = files.ReadSecret(file)
		if a.Password = strings.TrimSpace(a.Password); err == nil && a.Password == "" {
			err = fmt.Errorf("%s is empty", file)
		}
	}
	return a, err
}

func readCredentials(file string, names []string, into map[string]string) error {
	text, err := files.ReadText(file)
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if name = strings.ToUpper(strings.TrimSpace(name)); !slices.Contains(names, name) {
			return fmt.Errorf("%s:%d: write NAME=VALUE; this kind of repository takes %v", file, i+1, names)
		}
		into[name] = strings.Trim(strings.TrimSpace(value), `"'`)
	}
	return err
}

func newMachine(siteName string) string {
	return cmp.Or(siteName, "site") + "-" + strings.ToLower(rand.Text()[:8])
}

func initialize(ctx context.Context, call *cli.Call) error {
	root, role := call.Env.Config, roleOf(call)
	access, err := givenAccess(call)
	if _, problem := root.Site(); err != nil || problem != nil {
		return cmp.Or(err, problem)
	}
	held, err := lock(ctx, call.Env)
	if err != nil {
		return err
	}
	defer held.Release()
	s, err := newSession(call.Env)
	switch {
	case err != nil:
		return err
	case role == backup.Offsite && (!s.setup.Has(backup.Main) || s.setup.Repositories[backup.Main].Location == access.Location):
		return errors.New("an off-site repository is a second one: set up another first, without --offsite")
	case access.Folder() != "" && topology.Within(access.Folder(), root.Dir):
		return fmt.Errorf("%s lies in the config root: choose a folder on another disk", access.Folder())
	case access.Password == "": // it is kept before the repository is made, so that no kill loses it
		if access.Password, err = secret.Random(ctx, root, backup.PasswordFile(root, backup.Main), true); err != nil {
			return err
		}
	}
	if _, err = list(ctx, call.Env, access); engine.FaultOf(err).Reason == restic.Missing {
		_, err = askRestic(ctx, call.Env, backup.RepositoryRequest{Action: backup.Init, Access: access})
	} else if engine.FaultOf(err).Reason == restic.WrongKey {
		err = fmt.Errorf("%w, which exists already: pass its password with --password-file", err)
	}
	if err != nil {
		return err
	}
	if s.setup.Repositories[role].Location != access.Location {
		s.state.Observe(role, nil)
		delete(s.state.Repositories, role)
	}
	s.setup.Machine = cmp.Or(s.setup.Machine, newMachine(s.site.Name))
	if err := errors.Join(s.setup.Use(root, role, access), s.save()); err != nil {
		return err
	}
	return printSheet(ctx, s, call)
}

// printSheet prints all that a new machine needs.
func printSheet(_ context.Context, s *session, call *cli.Call) error {
	sheet := map[backup.Role]restic.Access{}
	for _, role := range s.roles() {
		access, err := s.setup.Access(s.env.Config, role)
		if err != nil {
			return err
		}
		sheet[role] = restic.Access{Location: access.Location, Password: access.Password}
	}
	return call.PrintAs(sheet, func(w io.Writer) {
		fmt.Fprintf(w, "RECOVERY SHEET of site %s\nKeep it away from this machine. Without the password, nobody can read the backups.\n", s.site.Name)
		for _, role := range s.roles() {
			a, more := sheet[role], ""
			fmt.Fprintf(w, "\nRepository (%s): %s\nPassword: %s\n", role, a.Location, a.Password)
			if names := restic.CredentialNames[a.Scheme()]; names != nil {
				more = " --credentials-file credentials.txt"
				fmt.Fprintf(w, "Keep its login too, as NAME=VALUE lines in credentials.txt: %s\n", strings.Join(names, ", "))
			} else if a.Scheme() == "sftp" {
				fmt.Fprintln(w, "A new machine also needs an SSH key that the server accepts.")
			}
			fmt.Fprintf(w, "On a new machine, write the password into password.txt, and run:\n  %s --password-file password.txt%s\n",
				problem.Command("recover", a.Location), more)
		}
		fmt.Fprintln(w, "\nBackups run every night. To make one now: mothership backup run")
	})
}
