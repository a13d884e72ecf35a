package appstore

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// The types of a field that are kept as secrets.
const (
	Password = "password"
	Random   = "random"
)

// The limits of an app's form.
const (
	maxFields       = 200
	maxRandomLength = 1024
)

// A Field is one variable of an app, which its owner gives or which is generated.
type Field struct {
	Variable string `json:"variable"`
	Type     string `json:"type"`
	Label    string `json:"label"`
	Hint     string `json:"hint,omitempty"`
	// Required says that the owner must give it. A field with a default never is.
	Required bool     `json:"required"`
	Default  string   `json:"default,omitempty"`
	Options  []string `json:"options,omitempty"`

	// min and max bound the length. max is 0 for none.
	min, max              int
	pattern, patternError string
	encoding              string
	// isPath says that the store's own example is a path.
	isPath bool
}

// IsSecret reports whether the field's value belongs in the module's secrets.
func (f Field) IsSecret() bool { return f.Type == Password || f.Type == Random }

// Field finds a field by its variable.
func (a App) Field(variable string) (Field, bool) {
	i := slices.IndexFunc(a.Fields, func(f Field) bool { return f.Variable == variable })
	if i < 0 {
		return Field{}, false
	}
	return a.Fields[i], true
}

// The patterns are compiled on first use, since every command links this package.
var (
	variableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*$`) })
	domainName   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w-]+\.)+[A-Za-z][\w-]*\.?$`) })
)

func (r reader) fields() (fields []Field) {
	items := r.objects("form_fields")
	if len(items) > maxFields {
		r.errorf("form_fields", "has more fields than the limit of %d", maxFields)
		return nil
	}
	for _, item := range items {
		field := item.field()
		if _, taken := (App{Fields: fields}).Field(field.Variable); taken {
			item.errorf("env_variable", "%s is given twice: keep one", field.Variable)
		}
		if !isSites(field.Variable) {
			fields = append(fields, field)
		}
	}
	if r.boolean("generate_vapid_keys", false) {
		fields = append(fields,
			Field{Variable: vapidPrivateKey, Type: Random, Label: "Private key for push messages", encoding: vapid},
			Field{Variable: vapidPublicKey, Type: Random, Label: "Public key for push messages", encoding: vapid})
	}
	return fields
}

func (r reader) field() Field {
	f := Field{
		Variable: r.text("env_variable"), Type: strings.ToLower(r.text("type")), Label: r.text("label"), Hint: r.text("hint"),
		Default: r.value("default"), min: r.number("min", 1<<30), max: r.number("max", 1<<30),
		pattern: r.verbatim("regex"), patternError: r.text("pattern_error"), encoding: strings.ToLower(r.text("encoding")),
	}
	f.Required = r.boolean("required", false) && f.Default == "" && f.Type != Random
	f.isPath = strings.HasPrefix(r.text("placeholder"), "/")
	for _, option := range r.objects("options") {
		f.Options = append(f.Options, option.text("value"))
	}
	if len(f.Variable) > 128 || !variableName().MatchString(f.Variable) {
		r.errorf("env_variable", "%.60q is not the name of a variable, such as DB_PASSWORD", f.Variable)
	}
	if _, known := typeChecks[f.Type]; !known {
		r.errorf("type", "%.60q is not a type of field, such as text, password or random", f.Type)
	}
	if !slices.Contains([]string{"", "hex", "base64"}, f.encoding) {
		r.errorf("encoding", "%.60q is neither hex nor base64", f.encoding)
	}
	if f.Type == Random {
		f.Default = "" // a secret that the store knows is none
		if f.min > maxRandomLength {
			r.errorf("min", "a random value may be up to %d long", maxRandomLength)
		}
	}
	return f
}

// typeChecks has, for each type, what a value must be and how to tell. A type without a check takes any text.
var typeChecks = map[string]struct {
	what  string
	valid func(string) bool
}{
	"text": {}, Password: {}, Random: {},
	"boolean": {"true or false", func(text string) bool { return text == "true" || text == "false" }},
	"number":  {"a number", isNumber},
	"email":   {"an email address", isEmail},
	"url":     {"a URL, such as https://example.org", isURL},
	"ip":      {"an IP address", isAddress},
	"fqdn":    {"a domain name, such as wiki.example.org", isDomain},
	"fqdnip":  {"a domain name or an IP address", func(text string) bool { return isDomain(text) || isAddress(text) }},
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

func isEmail(text string) bool {
	address, err := mail.ParseAddress(text)
	return err == nil && address.Address == text
}

func isURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" || isDomain(text)
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func isDomain(text string) bool { return domainName().MatchString(text) }

// Check says why a value does not fit the field. The error never quotes the value.
func (f Field) Check(value string) error {
	check, length := typeChecks[f.Type], utf8.RuneCountInString(value)
	hasLength := f.Type == "text" || f.Type == Password
	switch {
	case value == "" && (f.Required || f.Type == Random):
		return errors.New("must not be empty")
	case value == "":
		return nil
	case len(f.Options) > 0 && !slices.Contains(f.Options, value):
		return fmt.Errorf("must be one of %s", strings.Join(f.Options, ", "))
	case check.valid != nil && !check.valid(value):
		return fmt.Errorf("must be %s", check.what)
	case hasLength && length < f.min:
		return fmt.Errorf("must have at least %d characters", f.min)
	case hasLength && f.max > 0 && length > f.max:
		return fmt.Errorf("may have up to %d characters", f.max)
	}
	// The patterns are JavaScript's. One that Go cannot read is left to the app.
	if pattern, err := regexp.Compile(f.pattern); err == nil && !pattern.MatchString(value) {
		return fmt.Errorf("is not of the right form: %s", cmp.Or(f.patternError, Printable(f.pattern)))
	}
	return nil
}

// Example is a value that stands in for the owner's in a preview.
func (f Field) Example() string {
	if len(f.Options) > 0 {
		return f.Options[0]
	}
	if f.isPath {
		return "/" + f.Variable
	}
	examples := map[string]string{"boolean": "false", "number": "1", "ip": "192.0.2.1", "fqdnip": "192.0.2.1"}
	return cmp.Or(examples[f.Type], f.Variable)
}
