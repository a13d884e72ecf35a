package module

import (
	"slices"

	"mothership/internal/files/jsondoc"
)

// siteOwned fields record the installation, and never follow a release.
var siteOwned = []string{
	"moduleSource", FileField, "environment", "installTime", "updateTime", "releaseDate", PinField,
	olderNames["moduleSource"], olderNames["environment"],
}

// IsSiteOwned reports whether a field records the installation.
func IsSiteOwned(key string) bool { return slices.Contains(siteOwned, key) }

// Merge returns local with the changes between the releases base and next, except where the site has set a value itself.
// It works on each leaf of the flattened forms, with lists taken whole, and keeps the layout of local.
func Merge(base, local, next *jsondoc.Object) *jsondoc.Object {
	merged := Flatten(local).Clone()
	base, release := Flatten(base).Clone(), Flatten(next).Clone()
	for _, key := range siteOwned {
		if key != "releaseDate" || merged.Has(key) {
			base.Delete(key)
			release.Delete(key)
		}
	}
	mergeInto(merged, base, release)
	return Arrange(merged, local, next)
}

func mergeInto(local, base, next *jsondoc.Object) {
	for key, value := range local.All() {
		released, inNext := next.Lookup(key)
		original, inBase := base.Lookup(key)
		child, isObject := value.(*jsondoc.Object)
		switch {
		case isObject && (next.Object(key) != nil || !inNext && base.Object(key) != nil):
			if mergeInto(child, base.Object(key), next.Object(key)); !inNext && child.Len() == 0 {
				local.Delete(key)
			}
		case !inBase: // the site's own
		case !inNext:
			local.Delete(key)
		case jsondoc.Equal(value, original) && !jsondoc.Equal(value, released):
			local.Set(key, released)
		}
	}
	for key, value := range next.All() {
		if !local.Has(key) {
			local.Set(key, value)
		}
	}
}
