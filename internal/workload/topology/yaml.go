package topology

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"mothership/internal/files"
	"mothership/internal/files/finding"
)

const maxFileSize = 1 << 20

// ReadYAML parses a user's file into its documents that are not empty. There is at least one, or a finding.
func ReadYAML(path string) (documents []*yaml.Node, found finding.List) {
	text, err := files.ReadText(path)
	if err != nil {
		found.Add(err)
		return nil, found
	}
	if len(text) > maxFileSize {
		found.Errorf(path, "", "larger than the limit of %d MiB: split it", maxFileSize>>20)
		return nil, found
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, finding.List{syntaxFinding(path, string(text), err)}
		}
		if content := document.Content[0]; content.ShortTag() != "!!null" {
			documents = append(documents, content)
		}
	}
	if len(documents) == 0 {
		found.Errorf(path, "", "is empty")
	}
	return documents, found
}

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// unseenCauses are those that the parser's message does not name, and an editor does not show.
var unseenCauses = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("(?m)^```"), "is a code fence from Markdown: remove it"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), "has a no-break space, as from a web page: type a plain one"},
}

func syntaxFinding(path, text string, err error) finding.Finding {
	parts := syntaxError.FindStringSubmatch(err.Error())
	problem := finding.Finding{File: path, Severity: finding.Error, Message: "not valid YAML: " + parts[2]}
	problem.Line, _ = strconv.Atoi(parts[1])
	for _, cause := range unseenCauses {
		if at := cause.pattern.FindStringIndex(text); at != nil {
			problem.Message += "; line " + strconv.Itoa(1+strings.Count(text[:at[0]], "\n")) + " " + cause.advice
		}
	}
	return problem
}
