// Package door says which verb of which component stands behind each verb of the mothership command.
// It imports only the standard library, since that command must start at once.
package door

import (
	"slices"
	"strings"
)

// Name is the name of the command. A component that is started under this name uses the command's verbs in its help.
const Name = "mothership"

// A Verb is an everyday verb. Its arguments, flags and output are those of the component's Command.
type Verb struct {
	Name, Component, Command string
	// Summary is the verb's line in the help. A verb without one shares the line of the verb before it.
	Summary string
}

// Verbs are in the order of the help.
var Verbs = []Verb{
	{"init", "site-manager", "add", "Set up a new site"},
	{"doctor", "tappaas-cicd", "doctor", "Check this machine, and say how to fix what fails"},
	{"status", "health-manager", "status", "Show the modules and problems, or accept a problem"},
	{"ack", "health-manager", "ack", ""},
	{"plan", "site-manager", "plan", "Show what would change, and change nothing"},
	{"portal", "addon-manager", "link", "Pair a device with the portal, by a link or a QR code"},
	{"search", "module-manager", "search", "Find a module to install"},
	{"add", "module-manager", "add", "Install a module, or archive one with its data"},
	{"remove", "module-manager", "delete", ""},
	{"set", "module-manager", "modify", "Change a module's settings"},
	{"secret", "module-manager", "secret", "Set, show or rotate a module's passwords"},
	{"update", "site-manager", "update", "Update the site or a module, or try a release first"},
	{"try", "module-manager", "try", ""},
	{"history", "module-manager", "history", "List a module's generations, or go back to one"},
	{"rollback", "module-manager", "rollback", ""},
	{"restore", "backup-manager", "restore", "Bring back a module, or a lost site; see 'backup'"},
	{"recover", "backup-manager", "recover", ""},
	{"pin", "module-manager", "pin", "Pause updates, or resume them"},
	{"unpin", "module-manager", "unpin", ""},
	{"logs", "module-manager", "logs", "Read a module's output, or run a command in it"},
	{"exec", "module-manager", "exec", ""},
	{"jobs", "module-manager", "jobs", "List a module's jobs, or run one now"},
	{"run", "module-manager", "run", ""},
	{"stop", "module-manager", "stop", "Stop a module until you start it, or restart it"},
	{"start", "module-manager", "start", ""},
	{"restart", "module-manager", "restart", ""},
}

// Named finds an everyday verb by its name.
func Named(name string) (Verb, bool) {
	return find(func(v Verb) bool { return v.Name == name })
}

// For finds the everyday verb that runs a component's command.
func For(component, command string) (Verb, bool) {
	return find(func(v Verb) bool { return v.Component == component && v.Command == command })
}

func find(matches func(Verb) bool) (Verb, bool) {
	if i := slices.IndexFunc(Verbs, matches); i >= 0 {
		return Verbs[i], true
	}
	return Verb{}, false
}

// ShortName is the word that leads to a component: "network" for network-manager. Only managers have a short name that is certain.
func ShortName(component string) string {
	short := strings.TrimSuffix(component, "-manager")
	if _, taken := Named(short); taken {
		return component
	}
	return short
}

// Phrase rewrites a command line of the component as one of the mothership command. Any other line stays as it is.
func Phrase(component, line string) string {
	rest, ok := strings.CutPrefix(line, component+" ")
	if !ok {
		return line
	}
	command, args, _ := strings.Cut(rest, " ")
	if verb, ok := For(component, command); ok {
		return strings.TrimSpace(Name + " " + verb.Name + " " + args)
	}
	return Name + " " + ShortName(component) + " " + rest
}
