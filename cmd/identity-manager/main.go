// Command identity-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/identity"
)

func main() { cli.Main(identity.Component()) }
