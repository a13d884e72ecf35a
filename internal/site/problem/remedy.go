package problem

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"mothership/internal/engine"
)

// Command is a command line of mothership, quoted for a shell.
func Command(words ...string) string { return Shell(append([]string{"mothership"}, words...)...) }

// Shell joins words into a command line. An empty word is left out.
func Shell(words ...string) string {
	var quoted []string
	for _, word := range words {
		if text, err := syntax.Quote(word, syntax.LangBash); word != "" && err == nil {
			quoted = append(quoted, text)
		}
	}
	return strings.Join(quoted, " ")
}

// A Remedy is the way past a driver's fault: what a person does first, and the option with which the apply is then repeated.
type Remedy struct{ First, Option string }

// remedies has the faults that another try alone does not mend, by reason.
var remedies = map[string]Remedy{
	"volume-missing":  {"Restore the volume under its name. To do without its data, use --start-empty in place of --adopt.", "--adopt"},
	"record-outdated": {"Put the newer copy of the config root back, if there is one. If there is none:", "--adopt"},
	"foreign":         {"If .state/secrets was lost, put it back from a backup. Otherwise check that what is in the way may be taken over.", "--adopt"},
	"node-lost":       {First: "Bring that node back, or have the cluster's admin delete it, so that its pods move."},
	"unschedulable":   {First: "Give the cluster what the message says it lacks, or have the container ask for less."},
	"image-missing":   {First: "Make the image available, or correct its name."},
	"login-refused":   {First: "Log in to the registry with 'podman login'."},
	"secret-missing":  {First: "Provide the secret."},
	"port-in-use":     {First: "Stop the program that uses the port, or choose another port."},
	"address-in-use":  {First: "Stop the container that has the address, or declare another address."},
	"device-missing":  {First: "Install the device's driver, and generate its CDI specification."},
	"job-failed":      {First: "Find the cause in the job's output, and mend it."},
	"folder-missing":  {First: "Create or mount the folder."},
	"folder-changed":  {First: "Look at the path that the message names: an app may have left a link there. Put a folder in its place."},
}

// RemedyFor returns the zero value for a fault that needs only another try.
func RemedyFor(fault *engine.Fault) Remedy {
	if fault == nil {
		return Remedy{}
	}
	remedy, known := remedies[fault.Reason]
	switch {
	case fault.Consent != "":
		return Remedy{"Check that this is what you want: it decides which data the app gets.", fault.Consent}
	case !known && fault.Class == engine.Permanent:
		remedy.First = "Correct what the message names. Another try alone will not help."
	}
	return remedy
}
