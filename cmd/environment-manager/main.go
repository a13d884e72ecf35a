// Command environment-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/environment"
)

func main() { cli.Main(environment.Component()) }
