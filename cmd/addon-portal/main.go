// Command addon-portal is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/tool/portal"
)

func main() { cli.Main(portal.Component()) }
