package finding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns ` (did you mean "x"?)` for the known word nearest to a mistyped one, or "".
func Suggest(word string, known []string) string {
	const longest, most = 100, 2000 // keeps many mistakes in a huge file from taking quadratic time
	if len(word) > longest || len(known) > most {
		return ""
	}
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance == 2 && sameLetters(word, candidate) { // two swapped letters are one slip
			distance = 1
		}
		if distance < bestDistance || distance == bestDistance && best != "" && candidate < best {
			best, bestDistance = candidate, distance
		}
	}
	abbreviates := func(candidate string) bool { return len(candidate) >= 3 && strings.HasPrefix(word, candidate) }
	if best == "" && slices.ContainsFunc(known, abbreviates) { // env for environment
		best = slices.Max(slices.DeleteFunc(slices.Clone(known), func(candidate string) bool { return !abbreviates(candidate) }))
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// Choices is Suggest, which names the known ones where none is close.
func Choices(word string, known []string) string {
	if suggestion := Suggest(word, known); suggestion != "" || len(known) == 0 {
		return suggestion
	}
	return ", only " + Some(slices.Clone(known))
}

// Unknown adds an error if a field refers to something that is not among the known ones.
func (l *List) Unknown(file, field, what, name string, known []string, remedy string) {
	if name != "" && !slices.Contains(known, name) {
		l.Errorf(file, field, "there is no %s %q%s: %s", what, name, Suggest(name, known), remedy)
	}
}

// Some names the first few of a list, in order, and counts the rest.
func Some(names []string) string {
	const shown = 10
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}
