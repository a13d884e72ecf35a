package topology

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
)

// GivenSecrets is the folder under .state/secrets that holds the secrets of modules' variables, as MODULE/NAME.
const GivenSecrets = ".modules"

// GivenSecret reports whether a file is the secret of a module's variable, in any config root, and names both.
func GivenSecret(file string) (module, name string, ok bool) {
	dir := filepath.Dir(filepath.Clean(file))
	return filepath.Base(dir), filepath.Base(file), strings.HasSuffix(filepath.Dir(dir), "/.state/secrets/"+GivenSecrets)
}

// ReferredFile returns the file of a variable that is a reference to a given secret, or "".
// A reference has the form {"file": PATH}, which 1bba9b1 also takes for a password or a whole value of env.
func ReferredFile(variable any) string {
	reference, _ := variable.(*jsondoc.Object)
	if _, _, ok := GivenSecret(reference.String("file")); !ok || reference.Len() != 1 {
		return ""
	}
	return reference.String("file")
}

// givenFile is ReferredFile for a variable that a converted topology declares.
func givenFile(variable *yaml.Node) string {
	if variable.Kind != yaml.MappingNode || len(variable.Content) != 2 {
		return ""
	}
	return ReferredFile(jsondoc.New(variable.Content[0].Value, variable.Content[1].Value))
}

// ReadGivenSecret returns the value in the file of a given secret. Only the last line ending is no part of it.
func ReadGivenSecret(file string) (string, error) {
	text, err := files.ReadText(file)
	return strings.TrimSuffix(strings.TrimSuffix(string(text), "\n"), "\r"), err
}

// A mark stands for a secret inside a text. It has the secret's file, and the digest once the controller has read that.
// Marks lie in Value.Text, since the watcher of 1bba9b1 refuses a record whose values have a field that it does not know.
var markPattern = regexp.MustCompile("\x00secret:([^\x00]+)#([0-9a-f]*)\x00")

func mark(file, digest string) string { return "\x00secret:" + file + "#" + digest + "\x00" }

// generated starts the mark of a generated secret, which has a name in place of a file.
const generated = "generate="

// replaceMarks puts what replace returns in place of each mark.
func replaceMarks(text string, replace func(part Value) string) string {
	if !strings.Contains(text, "\x00") {
		return text
	}
	return markPattern.ReplaceAllStringFunc(text, func(found string) string {
		match := markPattern.FindStringSubmatch(found)
		if name, isGenerated := strings.CutPrefix(match[1], generated); isGenerated {
			return replace(Value{Generate: name, Digest: match[2], Secret: true})
		}
		return replace(Value{File: match[1], Digest: match[2], Secret: true})
	})
}

// Parts lists the secrets inside a value's text.
func (v Value) Parts() (parts []Value) {
	v.Fill(func(part Value) string {
		parts = append(parts, part)
		return ""
	})
	return parts
}

// Fill returns the value's text, with the content of each secret inside it.
func (v Value) Fill(content func(part Value) string) string {
	if !v.Secret {
		return v.Text
	}
	return replaceMarks(v.Text, content)
}

// Marked returns the mark that stands for a part, with its digest.
func (v Value) Marked() string {
	if v.Generate != "" {
		return mark(generated+v.Generate, v.Digest)
	}
	return mark(v.File, v.Digest)
}

// unmark returns a text for a field that cannot travel as a Podman secret.
func (v value) unmark(text string) string {
	return replaceMarks(text, func(part Value) string {
		if variable := v.c.traced[part.File]; variable != nil {
			variable.Used = true
			return variable.Text
		}
		if part.Generate != "" && v.c.traced == nil {
			v.errorf("${secret.%s} would be plain text here: use it in env or files, or as a database's password", part.Generate)
			return ""
		}
		_, name, ok := GivenSecret(part.File)
		if !ok {
			return part.Marked()
		}
		content, err := ReadGivenSecret(part.File)
		if err != nil {
			v.errorf("the secret %s cannot be read: %s", name, err)
		}
		v.report(finding.Warning, "the secret %s is used as plain text here, which 'podman inspect' shows: pass it in env or files", name)
		v.spend(len(content))
		return content
	})
}

// holdsGivenSecret reports whether a secret of the module lies inside a text, or a variable of several lines that may become one.
func (v value) holdsGivenSecret() bool {
	return slices.ContainsFunc(Value{Text: v.markedText(), Secret: true}.Parts(), func(part Value) bool {
		variable := v.c.traced[part.File]
		return variable == nil || strings.Contains(variable.Text, "\n")
	})
}

// A use is what a text is to a container.
type use int

const (
	asSetting use = iota
	asPassword
	asFile
)

var generateInText = regexp.MustCompile(`\{generate: *([A-Za-z0-9_.-]+)\}`)

// content reads a text that may travel as a Podman secret. It does so if a secret lies inside it.
func (v value) content(as use) Value {
	text := v.markedText()
	if found := generateInText.FindStringSubmatch(text); found != nil && as != asFile {
		v.errorf("{generate: %s} works only as a whole value: inside a text, write ${secret.%[1]s}", found[1])
	}
	marked := Value{Text: text, Secret: true}
	parts := marked.Parts()
	if len(parts) > 0 && v.c.traced != nil {
		v.c.trace(marked, as)
		return Value{Text: v.unmark(text)}
	}
	switch {
	case len(parts) == 0:
		return Value{Text: text}
	case text == parts[0].Marked() && as != asFile: // a file would get the line ending too
		return parts[0]
	}
	return marked
}
