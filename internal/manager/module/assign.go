package module

import (
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
)

// assign applies FIELD=VALUE pairs, then removes fields.
func assign(fields *jsondoc.Object, known module.Known, pairs, unset []string) error {
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || slices.Contains(strings.Split(key, "."), "") {
			return cli.Usagef("%q is not of the form FIELD=VALUE", pair)
		}
		if err := mayAssign(key); err != nil {
			return err
		}
		fields.SetPath(key, typed(text, fields.GetPath(key), known.IsList(key)))
	}
	for _, key := range unset {
		if err := mayAssign(key); err != nil {
			return err
		}
		if module.CurrentName(key) == "moduleSource" {
			return fmt.Errorf("%s says where the module's scripts are: it can be set, but not removed", key)
		}
		fields.DeletePath(key)
	}
	return nil
}

func mayAssign(key string) error {
	if slices.Contains([]string{"environment", "installTime", "updateTime"}, module.CurrentName(key)) {
		return fmt.Errorf("%s records the installation, and cannot be changed", key)
	}
	if key == "config" || strings.Contains(key, ":") {
		return fmt.Errorf("%s: name the field alone; it is written where the file has it", key)
	}
	return nil
}

// typed reads a value as the kind that its field has. A new field takes JSON, or else text.
func typed(text string, current any, isList bool) any {
	if _, isText := current.(string); isText {
		return text
	}
	value, err := jsondoc.ParseValue("", []byte(text))
	if _, wasList := current.([]any); (wasList || isList) && !strings.HasPrefix(strings.TrimSpace(text), "[") {
		items := []any{}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			items = append(items, strings.TrimSpace(item))
		}
		return items
	}
	if err != nil {
		return text
	}
	return value
}
