package topology

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/engine"
	"mothership/internal/module"
	"mothership/internal/site/mask"
)

// A Variable is what a module's topology does with one of its variables.
type Variable struct {
	// Text is its value, unless that lies in the module's secrets.
	Text string
	// File holds the value that a converted release gives it, if that is a secret.
	File string
	Used bool
	// FeedsPassword says that it is a password or a secret file, or part of one.
	FeedsPassword bool
}

// IsSecret reports whether the variable of that name is to be kept as a secret.
func (v *Variable) IsSecret(name string) bool {
	return v != nil && v.Used && (v.File != "" || v.FeedsPassword && !IsSwitch(v.Text) || LooksSecret(name, v.Text))
}

var (
	// passwordName is narrow: API_KEY matches, and KEY_LENGTH, PASSWORD_FILE and TOKEN_URL do not.
	passwordName = regexp.MustCompile(`[a-z](Pass|Pwd?)$|(?i:(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|SECRET_KEY_BASE|` +
		`(API|APP|ACCESS|ENCRYPTION|MASTER|PRIVATE|SECRET|SIGNING)[_-]?KEY|(^|[_.-])(PASS|PW|PSK)|[_.-]PWD)$)`)
	// beforePassword matches the text in front of the password of a URL, a connection string or a config file.
	beforePassword = regexp.MustCompile(`(?i)(password|passwd|secret|token)['"]? *[=:] *['"]?$`)
	inLogin        = regexp.MustCompile(`://[^/@:\s]*:$`)
	switchValue    = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|0|1|)$`)
)

// IsSwitch reports whether a value is empty, or turns something on or off, as that of ALLOW_EMPTY_PASSWORD does.
func IsSwitch(text string) bool { return switchValue.MatchString(text) }

// LooksSecret reports whether a name plainly is that of a secret, or the value holds a login.
func LooksSecret(name, text string) bool {
	return passwordName.MatchString(name) && !IsSwitch(text) || mask.Logins(text) != text
}

// TraceVariables compiles a module's topology to see where its variables go. It reads no secret.
// It returns what it could find out even if the topology has mistakes.
func TraceVariables(dir string, m module.Module) (engine.Graph, map[string]*Variable) {
	c := newCompiler()
	c.traced = map[string]*Variable{}
	g, _ := c.load(moduleFile(dir), moduleVariables(m))
	return g, c.traced
}

// markVariables puts a mark in place of each variable that is a single value. given has the files of those that are declared as secrets.
func (c *compiler) markVariables(s *scope, given map[string]string) {
	for reference, node := range s.values {
		name := strings.TrimPrefix(reference, "var.")
		if node.Kind != yaml.ScalarNode || node.ShortTag() == "!!null" || name == instanceVariable {
			continue
		}
		c.traced[name] = &Variable{File: given[name], Text: replaceMarks(node.Value, func(Value) string { return mask.Hidden })}
		s.setText(reference, mark(name, ""))
	}
}

// markDefault returns a mark for a variable that has no value but the default in a reference, and any other text as it is.
func (c *compiler) markDefault(s *scope, reference, text string) string {
	reference, _, hasDefault := strings.Cut(reference, ":-")
	name, isVariable := strings.CutPrefix(reference, "var.")
	if node := s.find(reference); !isVariable || !hasDefault || node != nil && node.ShortTag() != "!!null" {
		return text
	}
	if c.traced[name] == nil {
		c.traced[name] = &Variable{Text: text}
	}
	return mark(name, "")
}

// trace notes which variables in a text feed a password.
func (c *compiler) trace(text Value, as use) {
	rest, before := text.Text, ""
	for _, part := range text.Parts() {
		var between string
		between, rest, _ = strings.Cut(rest, part.Marked())
		before = lastBytes(before+between, 200)
		isPassword := as == asPassword || as == asFile && text.Text == part.Marked() ||
			beforePassword.MatchString(before) || inLogin.MatchString(before) && strings.HasPrefix(rest, "@")
		if variable := c.traced[part.File]; variable != nil && isPassword {
			variable.FeedsPassword = true
		}
		before += "x" // a user's name may be a variable too
	}
}

func lastBytes(text string, count int) string { return text[max(0, len(text)-count):] }
