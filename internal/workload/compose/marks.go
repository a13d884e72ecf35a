package compose

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/format"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/tree"
	"github.com/compose-spec/compose-go/v2/types"

	"mothership/internal/workload/topology"
)

// marks are the options of a mount that say how its data is copied. Compose ignores them.
var marks = []string{topology.OptionSnapshot, topology.OptionNoSnapshot, topology.OptionNoBackup}

// marksKey carries a mount's marks through compose-go, which drops the options that it does not know.
const marksKey = "x-mothership-marks"

// keepMarks makes the loader read the marks of the services' mounts.
func keepMarks(o *loader.Options) {
	o.Interpolate.TypeCastMapping = maps.Clone(o.Interpolate.TypeCastMapping)
	o.Interpolate.TypeCastMapping[tree.NewPath("services", tree.PathMatchAll, "volumes", tree.PathMatchList)] = withMarks
}

// withMarks writes a mount that has marks in Compose's long syntax.
func withMarks(short string) (any, error) {
	options := strings.Split(short[strings.LastIndex(short, ":")+1:], ",")
	options = slices.DeleteFunc(options, func(option string) bool { return !slices.Contains(marks, option) })
	if len(options) == 0 || strings.Count(short, ":") != 2 {
		return short, nil
	}
	mount, err := format.ParseVolume(short)
	if err != nil {
		return nil, err
	}
	mount.Target = path.Clean(mount.Target)
	encoded, err := json.Marshal(mount)
	if err != nil {
		return nil, err
	}
	long := map[string]any{marksKey: joinOptions(options)}
	err = json.Unmarshal(encoded, &long)
	return long, err
}

// marksOf lists the marks that the owner gave a mount. A store does not decide what is backed up or restored.
func (s *service) marksOf(mount types.ServiceVolumeConfig) []string {
	given, _ := mount.Extensions[marksKey].(string)
	if s.app != nil || given == "" {
		return nil
	}
	return strings.Split(given, ",")
}
