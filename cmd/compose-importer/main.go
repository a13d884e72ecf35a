// Command compose-importer is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/tool/importer"
)

func main() { cli.Main(importer.Component()) }
