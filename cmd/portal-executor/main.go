// Command portal-executor is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/tool/executor"
)

func main() { cli.Main(executor.Component()) }
