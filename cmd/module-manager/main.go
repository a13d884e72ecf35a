// Command module-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/module"
)

func main() { cli.Main(module.Component()) }
