// Command action-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/action"
)

func main() { cli.Main(action.Component()) }
