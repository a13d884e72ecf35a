// Command network-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/network"
)

func main() { cli.Main(network.Component()) }
