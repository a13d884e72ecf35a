// Package mask hides secrets in text that is copied into a result, a record, a notice or a page.
//
// Mask a text where it is copied, and before it is cut short: half of a secret is no longer recognised.
package mask

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mothership/internal/files"
	"mothership/internal/site/local"
)

// Hidden stands in place of a secret.
const Hidden = "***"

// shortest is the length of the shortest value that is masked. A shorter one occurs in ordinary words,
// where the mask would garble the text and let a reader guess the value.
const shortest = 6

// A Masker hides a fixed set of secrets, and the logins in URLs. It is safe for use by several goroutines.
type Masker struct {
	replacer func() *strings.Replacer
}

// For returns a masker of the site's known secrets, and of any further values. It reads the files when it is first used,
// so make a new one for each job. A file that it cannot read is left out.
func For(env local.Env, further ...string) *Masker {
	return &Masker{replacer: sync.OnceValue(func() *strings.Replacer {
		return newReplacer(append(known(env), further...))
	})}
}

// Text returns the text with every secret hidden.
func (m *Masker) Text(text string) string {
	if text == "" {
		return ""
	}
	return Logins(m.replacer().Replace(text))
}

// newReplacer takes each line of a value by itself, since output is copied line by line.
func newReplacer(values []string) *strings.Replacer {
	var forms []string
	for _, value := range values {
		for _, line := range files.Lines([]byte(value)) {
			if line = strings.TrimSpace(line); len(line) >= shortest {
				forms = append(forms, spellings(line)...)
			}
		}
	}
	// The longest goes first, so that a secret that starts with another is hidden whole.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, Hidden)
	}
	return strings.NewReplacer(pairs...)
}

// spellings returns a value as it is, and as the parts of a URL escape it.
func spellings(value string) []string {
	escaped := url.QueryEscape(value)
	return []string{value, escaped, strings.ReplaceAll(escaped, "+", "%20"), url.PathEscape(value), url.User(value).String()}
}

var (
	// password is not left to a URL parser: a password that was pasted in unescaped makes the URL invalid, and is still secret.
	password = regexp.MustCompile(`(://[^/@:\s\[]*:)([^\s"]+)@`)
	// portAndPath is what password finds in http://host:8080/users/@name.
	portAndPath = regexp.MustCompile(`^[0-9]{1,5}[/?#]`)
	// inQuery is a password that a URL has as a parameter.
	inQuery = regexp.MustCompile(`(?i)([?&][a-z_-]*(?:password|passwd|pwd|secret|token|api_?key)=)[^&\s"']+`)
	// token is a login without a password. Only over HTTP is that a secret.
	token = regexp.MustCompile(`(?i)(https?://)[^/@:?#\s"]+@`)
)

// Logins hides the password or token in each URL of a text.
func Logins(text string) string {
	if strings.Contains(text, "?") {
		text = inQuery.ReplaceAllString(text, "${1}"+Hidden)
	}
	if !strings.Contains(text, "@") {
		return text
	}
	text = password.ReplaceAllStringFunc(text, func(login string) string {
		parts := password.FindStringSubmatch(login)
		if portAndPath.MatchString(parts[2]) {
			return parts[1] + Logins(parts[2]+"@")
		}
		return parts[1] + Hidden + "@"
	})
	return token.ReplaceAllString(text, "${1}"+Hidden+"@")
}
