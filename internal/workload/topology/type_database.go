package topology

import (
	"regexp"
	"strconv"
	"time"
)

// PostgresData is where the official images keep their data, up to version 17.
const PostgresData = "/var/lib/postgresql/data"

// PasswordVariable is the variable in which a database gets its password.
const PasswordVariable = "POSTGRES_PASSWORD"

// majorInTag matches postgres:16, postgresql:16.2-alpine and pgvector:pg16.
var majorInTag = regexp.MustCompile(`(?:postgres(?:ql)?|postgis|pg):v?(9|[1-9][0-9])(?:$|[.@-])|[:-]pg([1-9][0-9])(?:$|[.@-])`)

// MajorInTag is the major version of PostgreSQL that an image's name gives, or 0.
func MajorInTag(image string) (major int) {
	if match := majorInTag.FindStringSubmatch(image); match != nil {
		major, _ = strconv.Atoi(match[1] + match[2])
	}
	return major
}

// DefaultDatabaseImage is the image of a database that names none.
const DefaultDatabaseImage = "postgres:16"

var _ = declare("container:database", KindContainer, "A PostgreSQL server. It is ready once it takes connections over TCP.",
	func() *Container {
		return &Container{
			Image: DefaultDatabaseImage, Postgres: true, Health: &Health{Timeout: 2 * time.Minute},
			// Over TCP, since the server that runs the first set-up listens on its socket alone.
			Definition: Definition{HealthCommand: []string{"pg_isready", "-q", "-h", "127.0.0.1"}},
		}
	},
	append(containerFields("image"),
		field[Container]{"databaseName*", "The database that is made on the first start.", textSchema, func(_ *draft, s *Container, v value) {
			s.setEnv(v, "POSTGRES_DB", Value{Text: v.text()})
		}},
		field[Container]{"username*", "Its owner.", textSchema, func(_ *draft, s *Container, v value) {
			s.setEnv(v, "POSTGRES_USER", Value{Text: v.text()})
		}},
		field[Container]{"password*", "The owner's password, which always travels as a secret.", valueSchema, func(_ *draft, s *Container, v value) {
			password := v.envValue(asPassword)
			if password.Secret = true; password == (Value{Secret: true}) {
				v.errorf("is empty: give one, or {generate: NAME}")
			}
			s.setEnv(v, PasswordVariable, password)
		}},
		field[Container]{"dataVolume", "The name of the volume that holds the data.", textSchema, func(d *draft, s *Container, v value) {
			s.DataVolume = v.text()
			d.volumesAt[s.DataVolume] = v
		}},
	)...)
