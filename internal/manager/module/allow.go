package module

import (
	"slices"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/workload/conversion"
)

func allowFlag() cli.Flag {
	return cli.Strings("allow", "let it have `WHAT` it asks of the host: socket is Podman's, in place of Docker's")
}

// assignAllowed adds the words of --allow to the module's consents.
func assignAllowed(fields *jsondoc.Object, words []string) error {
	if len(words) == 0 {
		return nil
	}
	known := []string{conversion.AllowSocket}
	allowed := slices.Clone(fields.Array(module.AllowField))
	for _, word := range words {
		if !slices.Contains(known, word) {
			return cli.Usagef("--allow: there is no %q%s", word, finding.Choices(word, known))
		}
		if !slices.Contains(allowed, any(word)) {
			allowed = append(allowed, word)
		}
	}
	fields.Set(module.AllowField, allowed)
	return nil
}
