// Package drift compares a module three ways: as it is released, as the site wants it, and as its guest is.
package drift

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"sync"

	"mothership/internal/cli/table"
	"mothership/internal/component/observe"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/workload/secret"
	"mothership/internal/workload/topology"
)

// The levels of a row.
const (
	Same    = "ok"
	Edited  = "warn"  // the site's config differs from the release
	Drifted = "error" // the guest differs from the site's config
)

// A Row is one field.
type Row struct {
	Field    string `json:"field"`
	Released string `json:"released"`
	Desired  string `json:"desired"`
	Actual   string `json:"actual"`
	Level    string `json:"level"`
}

// Rows are the fields of one module.
type Rows []Row

// A Comparer compares the modules of one site.
type Comparer struct {
	root       site.Root
	site       site.Site
	guests     map[int]observe.Guest // nil without Proxmox
	references func() environments.References
}

// New returns a comparer.
func New(root site.Root, s site.Site, inventory observe.Inventory) Comparer {
	c := Comparer{root: root, site: s, references: sync.OnceValue(func() environments.References {
		references, _ := environments.ReadReferences(root) // validate reports what cannot be read
		return references
	})}
	if inventory.Configured {
		c.guests = inventory.ByVMID()
	}
	return c
}

// Compare returns a row for each field. The error says that the release cannot be read; the rows then lack it.
func (c Comparer) Compare(m module.Module) (Rows, error) {
	var release module.Module
	path, err := m.ReleaseFile(c.site)
	if err == nil {
		release, err = m.ReadRelease(path, files.Read)
	}
	rows := c.rows(m, release.Fields)
	if i := slices.IndexFunc(rows, func(row Row) bool { return row.Field == topology.VariablesField }); i >= 0 {
		rows[i].Released, rows[i].Desired = c.variables(release, m), c.variables(m, m)
	}
	// A release that names no zone leaves it to the environment, so that zone is no edit.
	if i := slices.IndexFunc(rows, func(row Row) bool { return row.Field == "zone0" && row.Released == "" }); i >= 0 {
		environment, _ := environments.Read(c.root, cmp.Or(m.Environment(), c.site.DefaultEnvironment)) // validate reports a missing one
		if rows[i].Desired == c.references().ZoneOf(environment) {
			rows[i].Level = Same
		}
	}
	return rows, err
}

// variables shows the variables of a module or of its release, without their secrets.
func (c Comparer) variables(of, deployed module.Module) string {
	if of.Fields.Get(topology.VariablesField) == nil {
		return ""
	}
	deployed.Fields = deployed.Fields.Clone()
	deployed.Fields.Set(topology.VariablesField, of.Fields.Get(topology.VariablesField))
	return jsondoc.Line(secret.Hide(c.site, deployed).Fields.Get(topology.VariablesField))
}

// Guest returns the rows in which the module's guest is not as its config says.
func (c Comparer) Guest(m module.Module) Rows {
	if c.guests == nil {
		return nil
	}
	return c.rows(m, nil).Only(Drifted)
}

func (c Comparer) rows(m module.Module, release *jsondoc.Object) Rows {
	rows, actual := Rows{}, map[string]string{}
	if c.guests != nil && m.HasGuest() && m.Managed() {
		guest, found := c.guests[m.VMID()]
		if actual["vmid"] = "missing"; guest.Status == observe.Unknown {
			actual = map[string]string{"vmid": strconv.Itoa(guest.VMID), "node": guest.Node}
		} else if found {
			actual = map[string]string{
				"vmid": strconv.Itoa(guest.VMID), "vmname": guest.Name, "node": guest.Node,
				"cores": strconv.Itoa(guest.Cores), "memory": strconv.FormatInt(guest.Memory>>20, 10),
			}
		}
	}
	for _, key := range append(m.Fields.Keys(), slices.DeleteFunc(release.Keys(), m.Fields.Has)...) {
		if jsondoc.IsComment(key) || module.IsSiteOwned(key) {
			continue
		}
		row := Row{key, jsondoc.Line(release.Get(key)), jsondoc.Line(m.Fields.Get(key)), actual[key], Same}
		failedOver := key == "node" && row.Actual == m.Fields.String("HANode")
		switch {
		case row.Actual != "" && row.Desired != "" && row.Actual != row.Desired && !failedOver:
			row.Level = Drifted
		case release != nil && !jsondoc.Equal(release.Get(key), m.Fields.Get(key)):
			row.Level = Edited
		}
		rows = append(rows, row)
	}
	return rows
}

// Only returns the rows of some levels.
func (rows Rows) Only(levels ...string) Rows {
	return slices.DeleteFunc(append(Rows{}, rows...), func(row Row) bool { return !slices.Contains(levels, row.Level) })
}

// Text prints a table.
func (rows Rows) Text(w io.Writer) { Table{{Fields: rows}}.write(w, 1) }

// A Table lists the modules that differ in some field.
type Table []Differences

// Differences are those of one module.
type Differences struct {
	Module string `json:"module"`
	Fields Rows   `json:"fields"`
}

// Table compares many modules. warn is told of each release that cannot be read.
func (c Comparer) Table(modules []module.Module, warn func(format string, args ...any)) Table {
	all := Table{}
	for _, m := range modules {
		rows, err := c.Compare(m)
		if err != nil {
			warn("%s is not compared with its release: %s", m.Name, err)
		}
		if rows = rows.Only(Edited, Drifted); len(rows) > 0 {
			all = append(all, Differences{m.Name, rows})
		}
	}
	return all
}

// Text prints a table.
func (t Table) Text(w io.Writer) {
	if len(t) == 0 {
		table.Row(w, "no differences")
		return
	}
	t.write(w, 0)
}

func (t Table) write(w io.Writer, firstColumn int) {
	notes := map[string]string{Edited: "differs from the release", Drifted: "DRIFTED"}
	table.Row(w, []string{"MODULE", "FIELD", "RELEASED", "DESIRED", "ACTUAL", "NOTE"}[firstColumn:]...)
	for _, entry := range t {
		for _, row := range entry.Fields {
			table.Row(w, []string{entry.Module, row.Field, clip(row.Released), clip(row.Desired), row.Actual, notes[row.Level]}[firstColumn:]...)
		}
	}
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > 40 {
		return string(runes[:39]) + "…"
	}
	return text
}
