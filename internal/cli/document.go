package cli

import (
	"io"

	"mothership/internal/cli/table"
	"mothership/internal/files/jsondoc"
)

// PrintDocument writes doc under --json, and otherwise a line for each of the fields.
func (c *Call) PrintDocument(doc, fields *jsondoc.Object) error {
	return c.PrintAs(doc, func(w io.Writer) { writeFields(w, "", fields) })
}

func writeFields(w io.Writer, prefix string, fields *jsondoc.Object) {
	for key, value := range fields.All() {
		if name, child := prefix+fields.Spelling(key), fields.Object(key); child.Len() > 0 {
			writeFields(w, name+".", child)
		} else {
			table.Row(w, name, jsondoc.Line(value))
		}
	}
}

// A Setting is an option that sets one field of a document.
type Setting struct {
	Flag  string
	Field string // with dots between nested keys
	Usage string
}

// SettingFlags declares the options of some settings.
func SettingFlags(settings []Setting) (flags []Flag) {
	for _, setting := range settings {
		flags = append(flags, String(setting.Flag, setting.Usage))
	}
	return flags
}

// ApplySettings writes the settings that were given into doc, and counts them. An empty value removes the field.
func (c *Call) ApplySettings(doc *jsondoc.Object, settings []Setting) (given int) {
	for _, setting := range settings {
		if !c.IsSet(setting.Flag) {
			continue
		}
		if given++; c.String(setting.Flag) == "" {
			doc.DeletePath(setting.Field)
		} else {
			doc.SetPath(setting.Field, c.String(setting.Flag))
		}
	}
	return given
}
