// Command podman-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/podman"
)

func main() { cli.Main(podman.Component()) }
