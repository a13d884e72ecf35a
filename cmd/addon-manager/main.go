// Command addon-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/addon"
)

func main() { cli.Main(addon.Component()) }
