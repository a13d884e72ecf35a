// Command opnsense-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/opnsense"
)

func main() { cli.Main(opnsense.Component()) }
