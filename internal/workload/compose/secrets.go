package compose

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/workload/carry"
)

var (
	secretName = regexp.MustCompile(`(?i)PASS|SECRET|TOKEN|CREDENTIAL|PRIVATE|SALT|PEPPER|WEBHOOK|KEYS?($|[_.-])|(^|[_.-])(PWD?|PSK|DSN|JWT|AUTH|HASH)$`)
	// secretText matches a password inside a URL, a connection string or a command line.
	secretText = regexp.MustCompile(`(?i)://[^/@\s]*:[^@\s]+@|(pass(word|wd)?|pwd|secret|token|api_?key)['"]?\s*[=:]\s*[^\s$]|--[a-z-]*(pass|password|secret|token) +[^\s$-]`)
	harmless   = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|0|1|[\r\n]*)$`)
)

// isSecret errs towards yes: a value that is moved to a file without need works as before.
func isSecret(name, text string) bool {
	isPath := strings.HasSuffix(strings.ToUpper(name), "FILE") && path.IsAbs(text)
	return !harmless.MatchString(text) && (secretName.MatchString(name) && !isPath || secretText.MatchString(text))
}

// findSecrets gathers the passwords, so that one is also known where it is part of another value.
func (c *converter) findSecrets() {
	const shortest = 6 // a shorter one is part of too many harmless texts
	add := func(name, text string) {
		if len(text) >= shortest && name != "PWD" && isSecret(name, text) {
			c.plaintext = append(c.plaintext, text)
		}
	}
	for name, text := range c.project.Environment {
		add(name, text)
	}
	for _, service := range c.project.Services {
		for name, text := range service.Environment {
			add(name, *cmp.Or(text, new("")))
		}
	}
	slices.Sort(c.plaintext)
	c.plaintext = slices.Compact(c.plaintext)
}

func (c *converter) holdsSecret(text string) bool {
	return secretText.MatchString(text) || slices.ContainsFunc(c.plaintext, func(secret string) bool { return strings.Contains(text, secret) })
}

func (s *service) environment() {
	var env mapping
	variables := carry.Take(&s.config.Environment)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		switch text := variables[name]; {
		case text == nil:
			s.drop(s.at+".environment."+name, "it has no value")
		case isSecret(name, *text) || name != "PGDATA" && s.holdsSecret(*text): // the controller has to read that one
			env.put(name, s.secretVariable(name, *text))
		default:
			env.put(name, *text)
		}
	}
	s.spec.set("env", env)
}

func (s *service) secretVariable(name, text string) mapping {
	if strings.TrimRight(text, "\r\n") != text {
		s.check(s.at+".environment."+name, "it is read from a file now, and so loses the line break at its end")
	}
	return s.secretFile(s.id+"."+name, text+"\n")
}

func (c *converter) secretFile(name, content string) mapping {
	name = notInName.ReplaceAllString(name, "_")
	for other, taken := c.Secrets[name]; taken && other != content; other, taken = c.Secrets[name] {
		name += "_"
	}
	c.Secrets[name] = content
	return mapping{{"file", path.Join(c.SecretDir, name)}}
}

// inTheOpen passes on words that cannot come from a file, and tells if there is a password among them.
func (s *service) inTheOpen(key string, words ...string) []string {
	if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "\u00a0") }) {
		s.check(s.at+"."+key, "it has a no-break space, as from a web page, which does not part words")
	}
	if s.holdsSecret(strings.Join(words, " ")) {
		s.check(s.at+"."+key, "it seems to hold a password, which stays in the topology and shows in Podman: have the program read a variable or a file")
	}
	return words
}

// files carries over Compose's secrets and configs.
func (s *service) files() {
	var files mapping
	add := func(kind, folder string, use types.FileReferenceConfig, source types.FileObjectConfig) {
		name := carry.Take(&use.Source)
		target := cmp.Or(carry.Take(&use.Target), name)
		if !path.IsAbs(target) {
			target = path.Join(folder, target)
		}
		switch key := s.at + "." + kind + "." + name; {
		case bool(source.External):
			s.drop(key, "it is external: name its file under files")
			return
		case source.File != "":
			files.put(target, mapping{{"file", source.File}})
		default:
			files.put(target, s.secretFile(kind+"."+name, cmp.Or(source.Content, s.project.Environment[source.Environment])))
		}
		s.rest(s.at+"."+kind+"."+name, use)
		source.Name, source.File, source.Content, source.Environment = "", "", "", ""
		s.rest(kind+"."+name, source)
	}
	for _, use := range carry.Take(&s.config.Secrets) {
		add("secrets", "/run/secrets", types.FileReferenceConfig(use), types.FileObjectConfig(s.project.Secrets[use.Source]))
	}
	for _, use := range carry.Take(&s.config.Configs) {
		add("configs", "/", types.FileReferenceConfig(use), types.FileObjectConfig(s.project.Configs[use.Source]))
	}
	s.spec.set("files", files)
}
