// Command kubernetes-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/kubernetes"
)

func main() { cli.Main(kubernetes.Component()) }
