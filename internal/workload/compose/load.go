package compose

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"
	"go.yaml.in/yaml/v3"

	"mothership/internal/engine/dag"
	"mothership/internal/files"
	"mothership/internal/module"
	"mothership/internal/workload/topology"
)

// The limits of one Compose file.
const (
	maxValues = 100_000 // with aliases and ranges of ports written out
	maxDepth  = 32
	maxRoutes = 100_000 // along depends_on, from any service to any other
)

// load reads the project as `docker compose` would in the first file's folder.
func (c *converter) load(ctx context.Context) (*types.Project, error) {
	dir, err := filepath.Abs(filepath.Dir(c.Files[0]))
	if err != nil {
		return nil, err
	}
	// compose-go tells of a variable without a value in its log, and nowhere else.
	logrus.SetOutput(io.Discard)
	defer logrus.StandardLogger().ReplaceHooks(logrus.StandardLogger().ReplaceHooks(logrus.LevelHooks{logrus.WarnLevel: {unsetHook{c}}}))

	if c.app != nil {
		return c.loadApp(ctx, dir)
	}
	details := types.ConfigDetails{WorkingDir: dir}
	if details.Environment, err = c.environment(dir); err != nil {
		return nil, err
	}
	limits := &guard{converter: c, variables: details.Environment, dirs: []string{dir}, checked: map[string]bool{}}
	for _, path := range c.projectFiles(details.Environment) {
		absolute, _ := filepath.Abs(path)
		c.inputs[absolute] = true
		text, err := read(path)
		if err = cmp.Or(err, limits.checkIncludes(text)); err != nil {
			return nil, err
		}
		details.ConfigFiles = append(details.ConfigFiles, types.ConfigFile{Filename: absolute, Content: text})
	}
	return c.loadDetails(ctx, details, limits)
}

func (c *converter) loadDetails(ctx context.Context, details types.ConfigDetails, limits *guard) (*types.Project, error) {
	options := c.loaderOptions(details)
	project, err := loader.LoadWithContext(ctx, details, options, func(o *loader.Options) {
		o.SkipConsistencyCheck, o.SkipResolveLabels = true, true
		o.ResourceLoaders = []loader.ResourceLoader{limits}
	})
	if err == nil {
		err = cmp.Or(checkRoutes(project.Services), c.checkEnvFiles(project.Services))
	}
	if err == nil {
		project, err = loader.LoadWithContext(ctx, details, options, loader.WithSkipValidation)
	}
	if err == nil {
		project, err = c.readEnvFiles(project)
	}
	if errors.As(err, new(*template.MissingRequiredError)) {
		err = fmt.Errorf("%w: %s", err, c.howToSet())
	}
	return project, withoutValues(c.shownFile(), err)
}

func (c *converter) loaderOptions(details types.ConfigDetails) func(*loader.Options) {
	name := cmp.Or(c.Options.Name, details.Environment["COMPOSE_PROJECT_NAME"])
	if c.Module != nil { // the name of a module may have capitals and dots
		name = loader.NormalizeProjectName(name)
	}
	profiles := strings.FieldsFunc(details.Environment["COMPOSE_PROFILES"], func(r rune) bool { return r == ',' || r == ' ' })
	return func(o *loader.Options) {
		o.SetProjectName(cmp.Or(name, loader.NormalizeProjectName(filepath.Base(details.WorkingDir))), name != "")
		o.Profiles, o.SkipResolveEnvironment = slices.Concat(c.Profiles, profiles), true
		keepMarks(o)
		o.Interpolate.Substitute = func(text string, lookup template.Mapping) (string, error) {
			return template.Substitute(text, func(name string) (string, bool) {
				c.used[name] = true
				return lookup(name)
			})
		}
	}
}

// readEnvFiles gives each service the variables of its env_file.
func (c *converter) readEnvFiles(project *types.Project) (*types.Project, error) {
	for _, service := range project.Services {
		for i, file := range service.EnvFiles {
			if file.Path != os.DevNull {
				service.EnvFiles[i].Path = c.orKept(file.Path)
			}
		}
		for name, text := range service.Environment { // compose-go has filled in those that are listed without a value
			c.used[name] = c.used[name] || text != nil && *text == project.Environment[name]
		}
	}
	return project.WithServicesEnvironmentResolved(false)
}

// checkRoutes comes before compose-go's own checks. Those walk every route, which can take years for fifty services.
func checkRoutes(services types.Services) error {
	names := slices.Sorted(maps.Keys(services))
	needs, routes := make([][]int, len(names)), make([]int, len(names))
	for i, name := range names {
		for _, other := range slices.Sorted(maps.Keys(services[name].DependsOn)) {
			if at, found := slices.BinarySearch(names, other); found {
				needs[i] = append(needs[i], at)
			}
		}
	}
	order, cycles := dag.Order(needs)
	if len(cycles) > 0 {
		return fmt.Errorf("depends_on: dependency cycle: %s", dag.Describe(cycles[0], func(i int) string { return names[i] }))
	}
	total := 0
	for _, i := range order {
		for _, need := range needs[i] {
			routes[i] += 1 + routes[need]
		}
		if total += routes[i]; total > maxRoutes {
			return fmt.Errorf("services.%s.depends_on: there are more routes between services than the limit of %d: leave out what is implied", names[i], maxRoutes)
		}
	}
	return nil
}

type unsetHook struct{ *converter }

func (unsetHook) Levels() []logrus.Level { return []logrus.Level{logrus.WarnLevel} }

func (h unsetHook) Fire(entry *logrus.Entry) error {
	var name string
	if _, err := fmt.Sscanf(entry.Message, "The %q variable is not set", &name); err == nil {
		h.unset[name] = true
	}
	return nil
}

// quotesValue matches where an error of compose-go goes on to quote a line, which may hold a password.
var quotesValue = regexp.MustCompile(`(?s)(unterminated quoted value|in variable name|[Ii]nvalid template|escape any \$ with another \$).*`)

func withoutValues(path string, err error) error {
	if err == nil {
		return nil
	}
	text := quotesValue.ReplaceAllString(err.Error(), "$1")
	return fmt.Errorf("%s: %s", path, plainly(path, text))
}

// plainly puts the words of compose-go's schema check into those of a person.
func plainly(path, message string) string {
	return strings.NewReplacer(
		"validating "+path+": ", "",
		" false schema", ": Compose has no such key: check its spelling and its indentation",
		"must be a array", "must be a list",
	).Replace(message)
}

// outerVariables win over .env. A module has its own in place of the shell's, which the night does not have.
func (c *converter) outerVariables(dir string) types.Mapping {
	if c.Module == nil {
		return types.NewMapping(os.Environ())
	}
	variables := types.Mapping{"PWD": c.onHost(dir)}
	if home, err := os.UserHomeDir(); err == nil {
		variables["HOME"] = home
	}
	maps.Copy(variables, c.Module.Variables)
	maps.Copy(variables, c.hideSecrets(c.Module.Variables))
	for _, name := range c.Module.Secrets {
		variables[name] = placeholder(name)
	}
	return variables
}

// environment is the outer variables, and then those of .env.
func (c *converter) environment(dir string) (types.Mapping, error) {
	variables, path := c.outerVariables(dir), c.orKept(cmp.Or(c.EnvFile, filepath.Join(dir, ".env")))
	if c.EnvFile == "" && !files.Exists(path) {
		return variables, nil
	}
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	if err := checkEnv(path, text); err != nil {
		return nil, err
	}
	own, err := dotenv.UnmarshalBytesWithLookup(text, variables.Resolve)
	maps.DeleteFunc(own, func(name, _ string) bool { _, isOuter := variables[name]; return isOuter })
	if hidden := c.hideSecrets(own); err == nil && len(hidden) > 0 { // other lines may use them
		own, err = dotenv.UnmarshalBytesWithLookup(text, variables.Merge(hidden).Resolve)
	}
	return variables.Merge(own), withoutValues(path, err)
}

// projectFiles adds the files that Compose reads unasked: those of COMPOSE_FILE, or else the override.
func (c *converter) projectFiles(variables types.Mapping) (paths []string) {
	dir := filepath.Dir(c.Files[0])
	if len(c.Files) > 1 || !slices.Contains(module.ComposeNames, filepath.Base(c.Files[0])) {
		return c.Files
	}
	if listed := variables["COMPOSE_FILE"]; listed != "" {
		for path := range strings.SplitSeq(listed, cmp.Or(variables["COMPOSE_PATH_SEPARATOR"], ":")) {
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			paths = append(paths, path)
		}
		return paths
	}
	for _, name := range []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"} {
		override := filepath.Join(dir, name)
		c.inputs[override] = true
		if files.Exists(override) {
			return []string{c.Files[0], override}
		}
	}
	return c.Files
}

// read returns a file that is within the limits, with its variables and labels quoted: compose-go would make 493 of 0755.
func read(path string) ([]byte, error) {
	documents, found := topology.ReadYAML(path)
	var quoted bytes.Buffer
	encoder, left := yaml.NewEncoder(&quoted), maxValues
	for _, document := range documents {
		if err := quote(document, false, 0, &left); err != nil {
			return nil, fmt.Errorf("%s:%w", path, err)
		}
		if err := encoder.Encode(document); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return quoted.Bytes(), found.Err()
}

var portRange = regexp.MustCompile(`(?:^|:)(\d{1,5})-(\d{1,5})(?:/\w+)?$`)

// cost is how many values a text counts as. A range of ports becomes a map for each.
func cost(text string) int {
	if ends := portRange.FindStringSubmatch(text); ends != nil {
		first, _ := strconv.Atoi(ends[1])
		last, _ := strconv.Atoi(ends[2])
		return 1 + 4*max(last-first, 0)
	}
	return 1 + len(text)/100
}

func quote(node *yaml.Node, asText bool, depth int, left *int) error {
	if *left -= cost(node.Value); *left < 0 {
		return fmt.Errorf("%d: with its aliases and ranges written out, it has more values than the limit of %d", node.Line, maxValues)
	}
	if depth > maxDepth {
		return fmt.Errorf("%d: nested deeper than the limit of %d", node.Line, maxDepth)
	}
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	switch node.Kind {
	case yaml.AliasNode:
		return quote(node.Alias, asText, depth+1, left)
	case yaml.ScalarNode:
		if tag := node.ShortTag(); tag == "!!str" || asText && tag != "!!null" && strings.HasPrefix(tag, "!!") {
			node.Tag, node.Style = "!!str", yaml.DoubleQuotedStyle
		}
	}
	node.Style &^= yaml.FlowStyle // in which an empty value would be written back as a text
	keys := map[string]bool{}
	for i, child := range node.Content {
		text := asText
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if text = false; keys[child.Value] {
				return fmt.Errorf("%d: %q is given twice: keep one", child.Line, child.Value)
			}
			keys[child.Value] = true
		} else if node.Kind == yaml.MappingNode {
			text = text || depth >= 2 && slices.Contains([]string{"environment", "labels"}, node.Content[i-1].Value)
		}
		if err := quote(child, text, depth+1, left); err != nil {
			return err
		}
	}
	return nil
}
