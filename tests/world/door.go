package world

import (
	"regexp"
	"slices"
	"strings"

	"mothership/internal/cli/door"
)

// BehindDoor lists the components' verbs as the mothership command offers them, without examples.
func BehindDoor(verbs []Verb) (offered []Verb) {
	for _, v := range verbs {
		component, command := v.Path[0], v.Path[1]
		offer := func(words ...string) {
			offered = append(offered, Verb{Path: slices.Concat([]string{door.Name}, words, v.Path[2:]), Args: v.Args, Behind: v.Path, help: v.help})
		}
		offer(door.ShortName(component), command)
		if everyday, ok := door.For(component, command); ok {
			offer(everyday.Name)
		}
		if component == "tappaas-cicd" && command == "completion" {
			offer(command)
		}
	}
	return offered
}

var doorCall = regexp.MustCompile(`(?m)^mothership [a-z-]+`)

// inComponents rewrites the lines of a script that call the mothership command as calls of the components.
func inComponents(script string) string {
	return doorCall.ReplaceAllStringFunc(script, func(call string) string {
		word := strings.TrimPrefix(call, door.Name+" ")
		if verb, ok := door.Named(word); ok {
			return verb.Component + " " + verb.Command
		}
		if strings.Contains(word, "-") {
			return word
		}
		return word + "-manager"
	})
}
