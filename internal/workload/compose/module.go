package compose

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mothership/internal/files"
	"mothership/internal/files/finding"
	"mothership/internal/workload/conversion"
	"mothership/internal/workload/topology"
)

// Convert converts the Compose file that is a module's release.
func Convert(ctx context.Context, request conversion.Request) conversion.Answer {
	return ConvertWith(ctx, Options{Files: []string{request.File}, Name: request.Name, Module: &request})
}

// ConvertWith is Convert with options of the caller's own. Their Module must be set.
func ConvertWith(ctx context.Context, options Options) conversion.Answer {
	c := newConverter(options)
	err := c.convert(ctx)
	answer := conversion.Answer{
		Name: c.Result.Name, Topology: string(c.Text), Secrets: c.Secrets, Files: c.beside, Needs: c.needs,
		Inputs: slices.Sorted(maps.Keys(c.inputs)), Keep: slices.Sorted(maps.Keys(c.keep)),
	}
	if err != nil {
		if !errors.As(err, &answer.Findings) {
			answer.Findings.Add(err)
		}
		return answer
	}
	for _, note := range slices.Concat(c.Dropped, c.Check) {
		answer.Findings.Warnf(c.shownFile(), note.Key, "%s", note.Reason)
	}
	answer.Findings = append(answer.Findings, c.validate()...)
	return answer
}

// shownFile is the project's file as its owner knows it.
func (c *converter) shownFile() string { return c.onHost(c.Files[0]) }

// onHost is the path that a file of a generation's copy has in the checkout.
func (c *converter) onHost(path string) string {
	if c.Module == nil {
		return path
	}
	return strings.TrimPrefix(path, c.Module.Copy)
}

// validate compiles the topology, and words its mistakes for someone who has only the Compose file.
func (c *converter) validate() (found finding.List) {
	dir, err := os.MkdirTemp("", "compose-")
	if err != nil {
		found.Add(err)
		return found
	}
	defer os.RemoveAll(dir)
	// Any text will do for a secret, and so no mistake quotes one.
	text := variableUse.ReplaceAllString(string(c.Text), "${1}secret")
	path := filepath.Join(dir, topology.FileName)
	if err := os.WriteFile(path, []byte(text), files.Private); err != nil {
		found.Add(err)
		return found
	}
	_, mistakes := topology.Load(path, nil)
	inTopology := strings.NewReplacer("nodes.network/", "networks.", "nodes.volume/", "volumes.", "nodes.", "services.",
		".spec.route", "."+routeKey, ".spec.", ".")
	for _, mistake := range mistakes {
		if mistake.Severity == finding.Error {
			found.Errorf(c.shownFile(), inTopology.Replace(mistake.Field), "%s", mistake.Message)
		}
	}
	return found
}

var variableUse = regexp.MustCompile(`(^|[^$])(?:\$\{var\.[\w.-]+\})+`)

// A placeholder stands for a secret variable while compose-go reads the project. The topology gets ${var.NAME} in its place,
// so that the value lies only in the module's secrets, and a new value reaches every place that uses it.
func placeholder(name string) string {
	return "mothershipsecret" + hex.EncodeToString([]byte(name)) + "z"
}

var placeholders = regexp.MustCompile(`(\$?)mothershipsecret((?:[0-9a-f]{2})+)z`)

// withVariables puts its variable in place of each placeholder.
func withVariables(text string) string {
	return placeholders.ReplaceAllStringFunc(text, func(found string) string {
		match := placeholders.FindStringSubmatch(found)
		name, _ := hex.DecodeString(match[2]) // the pattern has only pairs of digits
		if match[1] != "" {                   // $${ would be read as a literal ${
			return "${var.$:-$}${var." + string(name) + "}"
		}
		return "${var." + string(name) + "}"
	})
}

// hideSecrets returns placeholders for the variables that are passwords by their names, and notes their values.
func (c *converter) hideSecrets(variables map[string]string) map[string]string {
	hidden := map[string]string{}
	for name, text := range variables {
		if c.Module != nil && topology.LooksSecret(name, "any") && isSecret(name, text) && !placeholders.MatchString(text) {
			hidden[name], c.Secrets[name] = placeholder(name), text
		}
	}
	return hidden
}

// moduleSecret makes a text a secret of the module, and returns its placeholder.
// It gets the first of the names that stands for nothing else.
func (c *converter) moduleSecret(text string, names ...string) string {
	if placeholders.MatchString(text) {
		return text
	}
	for i := 0; ; i++ {
		name := secretFileName(names[min(i, len(names)-1)]) + strings.Repeat("_", max(0, i+1-len(names)))
		other, taken := c.Secrets[name]
		if variable, isSet := c.project.Environment[name]; !taken && isSet && !slices.Contains(c.Module.Secrets, name) {
			other, taken = variable, true
		}
		if !taken && !c.used[name] || taken && other == text {
			c.Secrets[name] = text
			return placeholder(name)
		}
	}
}

// dropUnusedSecrets keeps the secrets that the topology has. A placeholder that is left in a key would never be filled in.
func (c *converter) dropUnusedSecrets() error {
	if placeholders.Match(c.Text) {
		return errors.New("a secret variable is part of a name or a path in a container: use it only in values")
	}
	maps.DeleteFunc(c.Secrets, func(name, _ string) bool { return !strings.Contains(string(c.Text), "${var."+name+"}") })
	for _, name := range slices.Concat(slices.Collect(maps.Keys(c.Module.Variables)), c.Module.Secrets) {
		if _, isSecret := c.Secrets[name]; !c.used[name] && !isSecret && !strings.HasPrefix(name, "COMPOSE_") {
			c.check("variables."+name, "the Compose file does not use it")
		}
	}
	return nil
}

// orKept returns the path of a file with settings, or that of its copy if the file is lost.
func (c *converter) orKept(path string) string {
	c.inputs[path] = true
	if c.Module == nil || c.Module.Kept == "" {
		return path
	}
	c.keep[path] = true
	copied := c.Module.KeptCopy(path)
	if files.Exists(path) || !files.Exists(copied) {
		return path
	}
	c.check(c.onHost(path), fmt.Sprintf("it is gone, so its copy %s is used: put the file back, or make an empty one", copied))
	return copied
}
