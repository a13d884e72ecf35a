// Command health-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/health"
)

func main() { cli.Main(health.Component()) }
