package finding

import "slices"

// NewErrors returns the errors that an earlier check did not find, or nil. A flaw elsewhere in a file thus never blocks an edit.
func (l List) NewErrors(earlier List) error {
	return slices.DeleteFunc(slices.Clone(l), func(f Finding) bool { return f.Severity != Error || slices.Contains(earlier, f) }).Err()
}

// Unknown adds an error if a field refers to something that is not among the known ones.
func (l *List) Unknown(file, field, what, name string, known []string, remedy string) {
	if name != "" && !slices.Contains(known, name) {
		l.Errorf(file, field, "there is no %s %q%s: %s", what, name, Suggest(name, known), remedy)
	}
}
