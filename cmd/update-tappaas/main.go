// Command update-tappaas is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/tool/update"
)

func main() { cli.Main(update.Component()) }
