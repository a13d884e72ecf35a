// Command backup-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/backup"
)

func main() { cli.Main(backup.Component()) }
