// Command identity-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/identity"
)

func main() { cli.Main(identity.Component()) }
