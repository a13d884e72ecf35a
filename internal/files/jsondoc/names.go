package jsondoc

// Names returns the texts in a member that holds one or a list of several.
func (o *Object) Names(key string) []string {
	if name := o.String(key); name != "" {
		return []string{name}
	}
	return o.Strings(key)
}
