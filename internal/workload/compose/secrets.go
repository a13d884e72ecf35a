package compose

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/files"
	"mothership/internal/workload/carry"
)

var (
	secretName = regexp.MustCompile(`(?i)PASS|SECRET|TOKEN|CREDENTIAL|PRIVATE|SALT|PEPPER|WEBHOOK|KEYS?($|[_.-])|(^|[_.-])(PWD?|PSK|DSN|JWT|AUTH|HASH)$`)
	// secretText matches a password inside a URL, a connection string or a command line.
	secretText = regexp.MustCompile(`(?i)://[^/@\s]*:[^@\s]+@|(pass(word|wd)?|pwd|secret|token|api_?key)['"]?\s*[=:]\s*[^\s$]|--[a-z-]*(pass|password|secret|token) +[^\s$-]`)
	// filePath matches the path of a file or a script, and no random text that starts with a slash.
	filePath = regexp.MustCompile(`^(\.{1,2}|~|/(app|bin|config|data|etc|home|mnt|nix|opt|run|srv|tmp|usr|var))/[\w./-]*$|^/[\w./-]+\.[a-z]{1,4}$`)
	harmless = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|0|1|[\r\n]*)$`)
)

// isSecret errs towards yes: a value that is moved to a file without need works as before.
func isSecret(name, text string) bool {
	isPath := strings.HasSuffix(strings.ToUpper(name), "FILE") && path.IsAbs(text) || filePath.MatchString(text)
	return !harmless.MatchString(text) && (secretName.MatchString(name) && !isPath || secretText.MatchString(text))
}

// findSecrets gathers the passwords, so that one is also known where it is part of another value.
func (c *converter) findSecrets() {
	const shortest = 6 // a shorter one is part of too many harmless texts
	add := func(name, text string) {
		if len(text) >= shortest && name != "PWD" && isSecret(name, text) && !placeholders.MatchString(text) {
			c.plaintext = append(c.plaintext, text)
		}
	}
	for name := range c.used {
		add(name, c.project.Environment[name])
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
		case text == nil: // Compose leaves it out too
		case isSecret(name, *text) || name != "PGDATA" && s.holdsSecret(*text): // the controller has to read that one
			env.put(name, s.secretVariable(name, *text))
		default:
			env.put(name, *text)
		}
	}
	s.spec.set("env", env)
}

func (s *service) secretVariable(name, text string) any {
	if s.Module != nil {
		return s.moduleSecret(text, name, s.id+"."+name)
	}
	if strings.TrimRight(text, "\r\n") != text {
		s.check(s.at+".environment."+name, "it is read from a file now, and so loses the line break at its end")
	}
	return s.secretFile(s.id+"."+name, text+"\n")
}

func secretFileName(name string) string {
	const longest = 100
	name = strings.TrimLeft(notInName.ReplaceAllString(name, "_"), ".-")
	return cmp.Or(name[:min(len(name), longest)], "_")
}

func (c *converter) secretFile(name, content string) mapping {
	name = secretFileName(name)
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
	if s.Module == nil && s.holdsSecret(strings.Join(words, " ")) { // a module's topology is not for sharing, and Docker shows it too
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
		if bool(carry.Take(&source.External)) {
			s.refuse(s.at+"."+kind+"."+name, "it is external, which only Swarm has: give it a file")
			return
		}
		files.put(target, s.fileOf(kind, name, source))
		if source.File != "" { // Compose mounts the file as it is, and so ignores these too
			use.UID, use.GID, use.Mode = "", "", nil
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

// fileOf returns where the topology finds a secret or a config. A module gets a copy, so that its generation needs no checkout.
func (s *service) fileOf(kind, name string, source types.FileObjectConfig) mapping {
	content := cmp.Or(source.Content, s.project.Environment[source.Environment])
	s.used[source.Environment] = true
	switch {
	case s.Module == nil && source.File != "":
		return mapping{{"file", source.File}}
	case s.Module == nil:
		return s.secretFile(kind+"."+name, content)
	case source.File != "":
		raw, err := files.Read(s.orKept(source.File))
		if err != nil {
			s.refusals.Errorf(s.shownFile(), kind+"."+name, "%s", err)
		}
		content = string(raw)
	}
	isText := utf8.ValidString(content) && !strings.ContainsAny(content, "\x00\r\ufeff")
	if placeholders.MatchString(content) || kind == "secrets" && isText && content != "" {
		return mapping{{"content", s.moduleSecret(content, name, kind+"."+name)}}
	}
	beside := path.Join(kind, url.PathEscape(name)+".file")
	s.beside[beside] = []byte(content)
	return mapping{{"file", beside}}
}
