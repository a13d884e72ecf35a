package site

import (
	"cmp"

	"mothership/internal/files/jsondoc"
)

// This file reads the older forms of TAPPaaS's site.json and repositories.

// ScheduleOfTriple turns the older updateSchedule, [frequency, weekday, hour], into an object. It returns nil for any other value.
func ScheduleOfTriple(value any) *jsondoc.Object {
	triple, _ := value.([]any)
	if len(triple) < 3 {
		return nil
	}
	return jsondoc.New("frequency", triple[0], "weekday", triple[1], "hour", triple[2])
}

// impliedEnvironment is the default environment of a site.json that names none.
func impliedEnvironment(doc *jsondoc.Object) string {
	return cmp.Or(doc.String("owner"), doc.String("name"))
}

// InOlderLayout is where TAPPaaS's own repository keeps a folder that others have at their root.
func InOlderLayout(folder string) string { return "src/foundation/tappaas-cicd/" + folder }
