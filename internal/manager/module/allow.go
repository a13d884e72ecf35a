package module

import (
	"slices"

	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/storeapp"
)

func allowFlag() cli.Flag {
	return cli.Strings("allow", "let it have `WHAT` it asks of the host: socket is Podman's, in place of Docker's; add --dry-run lists the rest")
}

// assignAllowed adds the words of --allow to the module's consents.
func assignAllowed(fields *jsondoc.Object, words []string) error {
	if len(words) == 0 {
		return nil
	}
	allowed := slices.Clone(fields.Array(module.AllowField))
	for _, word := range words {
		if err := storeapp.CheckWord(word); err != nil {
			return cli.Usagef("--allow: %s", err)
		}
		if !slices.Contains(allowed, any(word)) {
			allowed = append(allowed, word)
		}
	}
	fields.Set(module.AllowField, allowed)
	return nil
}
