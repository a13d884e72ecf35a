// Command ap-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/ap"
)

func main() { cli.Main(ap.Component()) }
