// Command tappaas-cicd is described in README.md beside this file.
package main

import (
	"mothership/internal/cicd"
	"mothership/internal/cli"
)

func main() { cli.Main(cicd.Component()) }
