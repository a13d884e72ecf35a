// Command container-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/container"
)

func main() { cli.Main(container.Component()) }
