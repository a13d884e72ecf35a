// Command switch-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/switches"
)

func main() { cli.Main(switches.Component()) }
