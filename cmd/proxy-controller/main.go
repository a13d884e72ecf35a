// Command proxy-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/proxy"
)

func main() { cli.Main(proxy.Component()) }
