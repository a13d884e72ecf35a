// Command site-manager is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/manager/site"
)

func main() { cli.Main(site.Component()) }
