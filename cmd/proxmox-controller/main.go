// Command proxmox-controller is described in README.md beside this file.
package main

import (
	"mothership/internal/cli"
	"mothership/internal/controller/proxmox"
)

func main() { cli.Main(proxmox.Component()) }
