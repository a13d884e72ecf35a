package manifest

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// An app's key follows these in the paths of its page and of its proxy.
const (
	PagePrefix  = "/portal/app/"
	ProxyPrefix = "/api/portal/apps/"
)

var (
	scheme       = regexp.MustCompile(`^\s*[A-Za-z][A-Za-z0-9+.-]*:`)
	escapedSlash = regexp.MustCompile(`(?i)%(2f|5c)`)
)

// CheckTarget refuses a target that could lead out of the addon's own page.
func CheckTarget(target string) error {
	switch {
	case strings.ContainsFunc(target, unicode.IsControl) || strings.Contains(target, `\`):
		return errors.New("must not hold a control character or a backslash")
	case strings.Contains(target, "://") || strings.HasPrefix(target, "//") || scheme.MatchString(target):
		return errors.New("must be a path, #fragment or ?query within the addon, not a URL")
	}
	path := target[:strings.IndexAny(target+"?", "?#")]
	decoded, err := url.PathUnescape(strings.TrimSpace(path))
	switch {
	case err != nil || escapedSlash.MatchString(path):
		return errors.New("must not hold an escaped slash or a broken escape")
	case slices.Contains(strings.Split(decoded, "/"), ".."):
		return errors.New(`must not hold a ".." segment`)
	}
	return nil
}

func checkSetupPath(path string) error {
	decoded, err := url.PathUnescape(path)
	switch {
	case !strings.HasPrefix(path, "/"):
		return errors.New("must start with /")
	case err != nil || escapedSlash.MatchString(path):
		return errors.New("must not hold an escaped slash or a broken escape")
	case strings.Contains(path, "//") || strings.Contains(decoded, "..") || strings.ContainsAny(path, "# "):
		return errors.New(`must not hold "//", "..", "#" or a space`)
	}
	return CheckTarget(path)
}

// Link joins a target to the URL of an app.
func Link(base, target string) string {
	if target = strings.TrimSpace(target); target == "" || target[0] == '#' || target[0] == '?' {
		return base + target
	}
	return strings.TrimRight(base, "/") + "/" + strings.TrimLeft(target, "/")
}

// Check returns the field, if any, by which a slot would lead away from the portal at origin, or act outside of the path actions.
func (s Slot) Check(origin, actions string) (field string, err error) {
	path := strings.TrimPrefix(s.URL, origin)
	switch {
	case !slices.Contains([]string{"", "link", "action"}, s.Kind):
		return "kind", fmt.Errorf("%.80q is neither link nor action", s.Kind)
	case s.Method != "" && !strings.EqualFold(s.Method, "POST"):
		return "method", errors.New("must be POST, or left out")
	case !strings.HasPrefix(path, "/") || strings.Contains(path, " ") || strings.Contains(path+"/", "/./"):
		return "url", fmt.Errorf("must be a path or a URL at %s, without spaces or dot segments", origin)
	case s.Kind == "action" && !strings.HasPrefix(path, actions):
		return "url", fmt.Errorf("an action must lie under %s", actions)
	}
	return "url", CheckTarget(path)
}
