// Package ssh writes the command lines that reach nodes and guests with the user's own ssh, config and known hosts.
package ssh

import "slices"

// Node is the command line that runs a remote command as root on a Proxmox node.
func Node(node string, remote ...string) []string {
	return commandLine(nil, "root@"+node+".mgmt.internal", remote)
}

// Guest is the command line that runs a remote command as the site's user on a guest.
// A new guest's host key is not known yet, and is accepted. A key that has changed is refused.
func Guest(host string, remote ...string) []string {
	return commandLine([]string{"-o", "StrictHostKeyChecking=accept-new"}, "tappaas@"+host, remote)
}

// commandLine never prompts, since nobody is there to answer.
func commandLine(options []string, destination string, remote []string) []string {
	return slices.Concat([]string{"ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10"}, options, []string{destination}, remote)
}
