// Command restic-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/restic"
)

func main() { cli.Main(restic.Component()) }
