package store

import (
	"cmp"

	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// DatabaseKey tells a database from the others, whatever its container is called.
func DatabaseKey(name string, spec *topology.Container) string { return cmp.Or(spec.DataVolume, name) }

// PasswordIn returns the password that some containers give to the same database, or the zero value.
func PasswordIn(specs map[string]*topology.Container, key string) topology.Value {
	for name, spec := range specs {
		if spec.Postgres && DatabaseKey(name, spec) == key {
			return spec.Env[topology.PasswordVariable]
		}
	}
	return topology.Value{}
}

// fileOfPassword returns the file of a database's password in a generation that names none, such as the first after an upgrade.
// The generation that is being left names it.
func (s *State) fileOfPassword(name string, spec *topology.Container) string {
	if s.Journal.Attempt == nil {
		return ""
	}
	left, _ := Specs(s.Journal.Attempt.From.Graph) // it has been applied
	if password := PasswordIn(left, DatabaseKey(name, spec)); password.Generate == "" {
		return secret.FileOf(s.Env.Config, s.Record.Name, password)
	}
	return ""
}
