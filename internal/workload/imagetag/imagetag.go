// Package imagetag reads the versions in the names of container images, and compares them.
package imagetag

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Name is an image's name in its parts. Tag is "latest" where the name has neither tag nor digest.
type Name struct{ Repository, Tag, Digest string }

// Split takes a valid name apart.
func Split(image string) (n Name) {
	n.Repository, n.Digest, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(n.Repository, ":"); colon > strings.LastIndex(n.Repository, "/") {
		n.Repository, n.Tag = n.Repository[:colon], n.Repository[colon+1:]
	} else if n.Digest == "" {
		n.Tag = "latest"
	}
	return n
}

// A version is a tag such as v1.2.3-alpine.
type version struct {
	prefix, suffix string
	numbers        []int
}

var versionPattern = regexp.MustCompile(`^([A-Za-z_-]*)(\d{1,14}(?:\.\d{1,14})*)([^\d.].*)?$`)

func parse(tag string) (v version, ok bool) {
	match := versionPattern.FindStringSubmatch(tag)
	if match == nil {
		return v, false
	}
	v.prefix, v.suffix = match[1], match[3]
	for digits := range strings.SplitSeq(match[2], ".") {
		number, _ := strconv.Atoi(digits) // the pattern has checked it
		v.numbers = append(v.numbers, number)
	}
	return v, true
}

// HasVersion reports whether a tag holds a version.
func HasVersion(tag string) bool { return versionPattern.MatchString(tag) }

// major is the part of a version whose change may break things. Before 1.0 that includes the second number.
func (v version) major() []int {
	if v.numbers[0] == 0 && len(v.numbers) > 1 {
		return v.numbers[:2]
	}
	return v.numbers[:1]
}

// follows reports whether v is a later version of the same series. A date or a build's number is no successor of 16.
func (v version) follows(earlier version) bool {
	return v.prefix == earlier.prefix && v.suffix == earlier.suffix && len(v.numbers) == len(earlier.numbers) &&
		v.numbers[0] <= 10*(earlier.numbers[0]+1) && slices.Compare(v.numbers, earlier.numbers) > 0
}

// Newer finds the latest tag within the major version of current, and the latest one beyond it. Each is "" where there is none.
// Only tags of the same form count, so 1.3-rc1 and 1.3.0 are no successors of 1.2.
func Newer(current string, tags []string) (minor, major string) {
	running, ok := parse(current)
	if !ok {
		return "", ""
	}
	bestMinor, bestMajor := running, running
	for _, tag := range tags {
		v, ok := parse(tag)
		switch {
		case !ok || !v.follows(running):
		case slices.Equal(v.major(), running.major()):
			if slices.Compare(v.numbers, bestMinor.numbers) > 0 {
				minor, bestMinor = tag, v
			}
		case slices.Compare(v.numbers, bestMajor.numbers) > 0:
			major, bestMajor = tag, v
		}
	}
	return minor, major
}

// IsLater reports whether both tags have versions, and the first is the later one. 16 is not later than 16.4, nor 16.4 than 16.
func IsLater(tag, than string) bool {
	a, okA := parse(tag)
	b, okB := parse(than)
	shared := min(len(a.numbers), len(b.numbers))
	return okA && okB && slices.Compare(a.numbers[:shared], b.numbers[:shared]) > 0
}
