package proxmoxsim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (c *Cluster) clusterRoutes() map[string]handler {
	routes := map[string]handler{
		"GET /cluster/resources":  c.resources,
		"GET /cluster/nextid":     c.nextID,
		"GET /access/permissions": c.permissions,
	}
	sections := map[string]string{"/cluster/backup": "id", "/cluster/replication": "id", "/cluster/ha/resources": "sid", "/cluster/ha/groups": "group"}
	if c.version >= 9 {
		sections["/cluster/ha/rules"] = "rule"
	}
	for path, key := range sections {
		c.Sections[path] = map[string]Fields{}
		maps.Copy(routes, c.sectionRoutes(path, key))
	}
	return routes
}

func (c *Cluster) sectionRoutes(path, key string) map[string]handler {
	section := c.Sections[path]
	guarded := func(exists bool, do func(r request) error) handler {
		return func(r request) (any, error) {
			if c.version >= 9 && r.params["group"] != "" {
				return nil, fmt.Errorf("ha groups have been migrated to rules")
			}
			if (section[r.params[key]] != nil) != exists {
				return nil, fmt.Errorf("%s %q: exists is not %v", key, r.params[key], exists)
			}
			return nil, do(r)
		}
	}
	return map[string]handler{
		"GET " + path: func(request) (any, error) {
			if c.version >= 9 && key == "group" {
				return nil, fmt.Errorf("ha groups have been migrated to rules")
			}
			list := []any{}
			for _, id := range slices.Sorted(maps.Keys(section)) {
				list = append(list, typed(section[id]))
			}
			return list, nil
		},
		"POST " + path: guarded(false, func(r request) error {
			fields := r.params
			fields[key] = cmp.Or(fields[key], fmt.Sprint("backup-", len(section)))
			if path == "/cluster/replication" {
				fields["guest"], fields["jobnum"], _ = strings.Cut(fields["id"], "-")
				if err := c.checkReplication(fields); err != nil {
					return err
				}
			}
			if key == "rule" && c.Sections["/cluster/ha/resources"][fields["resources"]] == nil {
				return fmt.Errorf("cannot use unmanaged resource(s) %s", fields["resources"])
			}
			if key == "sid" && fields["group"] != "" && c.Sections["/cluster/ha/groups"][fields["group"]] == nil {
				return fmt.Errorf("no such ha group")
			}
			section[fields[key]] = fields
			return nil
		}),
		"PUT " + path + "/{" + key + "}": guarded(true, func(r request) error {
			entry := section[r.params[key]]
			maps.Copy(entry, r.params)
			delete(entry, r.params["delete"])
			delete(entry, "delete")
			return nil
		}),
		"DELETE " + path + "/{" + key + "}": guarded(true, func(r request) error {
			if path == "/cluster/replication" { // the job stays until its replica has been removed
				section[r.params[key]]["remove_job"] = "full"
			} else {
				delete(section, r.params[key])
			}
			return nil
		}),
	}
}
