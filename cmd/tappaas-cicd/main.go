// Command tappaas-cicd is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/tool/controlplane"
)

func main() { cli.Main(controlplane.Component()) }
