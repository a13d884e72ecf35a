package planecmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/network/equipment"
	"mothership/internal/site/zones"
)

// A Section is one kind of entry in a file, with the verbs that edit it. An entry's name is a verb's
// first argument, or its last if the section lies inside the entries of a Parent.
type Section struct {
	File, Key, Noun string
	Parent          *Section
	Settings        []cli.Setting
	// Check looks at an entry that is about to be written.
	Check func(e equipment.Entry) error
}

// name is that of the entry that the call is about.
func (s *Section) name(call *cli.Call) string {
	if s.Parent != nil {
		return call.Arg(call.Args().Len() - 1)
	}
	return call.Arg(0)
}

// holder returns the object that has the section in it.
func (s *Section) holder(doc *jsondoc.Object, call *cli.Call) (*jsondoc.Object, error) {
	if s.Parent == nil {
		return doc, nil
	}
	return s.Parent.Find(doc, call)
}

// Find returns the entry that the call names.
func (s *Section) Find(doc *jsondoc.Object, call *cli.Call) (*jsondoc.Object, error) {
	holder, err := s.holder(doc, call)
	name := s.name(call)
	entry := holder.Object(s.Key).Object(name)
	if err == nil && entry == nil {
		err = fmt.Errorf("there is no %s %q in %s%s", s.Noun, name, s.File, finding.Suggest(name, holder.Object(s.Key).Keys()))
	}
	return entry, err
}

func (s *Section) edit(ctx context.Context, call *cli.Call, done string, change func(doc *jsondoc.Object) error) error {
	err := call.Env.Config.EditOrCreate(ctx, s.File, func(doc *jsondoc.Object) error {
		if doc.Len() == 0 {
			doc.Set("version", "2.0")
		}
		return change(doc)
	})
	if err != nil {
		return err
	}
	return call.Printf("%s %s %s. See what that changes with 'mothership network reconcile'.", done, s.Noun, s.name(call))
}

func (s *Section) set(call *cli.Call, entry *jsondoc.Object) error {
	call.ApplySettings(entry, s.Settings)
	if call.IsSet("zone") {
		all, _, err := zones.Read(call.Env.Config)
		if _, known := all.Find(entry.String("zone")); err == nil && !known {
			err = fmt.Errorf("there is no zone %q%s", entry.String("zone"), finding.Suggest(entry.String("zone"), all.Names()))
		}
		if err != nil {
			return err
		}
	}
	if s.Check == nil {
		return nil
	}
	return s.Check(equipment.Entry{Name: s.name(call), Object: entry})
}

// Add is the verb that makes an entry.
func (s *Section) Add(ctx context.Context, call *cli.Call) error {
	return s.edit(ctx, call, "Added", func(doc *jsondoc.Object) error {
		holder, err := s.holder(doc, call)
		if err != nil {
			return err
		}
		if name := s.name(call); holder.Object(s.Key).Has(name) {
			return fmt.Errorf("%s %q exists already", s.Noun, name)
		}
		return s.set(call, jsondoc.Child(jsondoc.Child(holder, s.Key), s.name(call)))
	})
}

// Update is the verb that changes an entry.
func (s *Section) Update(ctx context.Context, call *cli.Call) error {
	return s.edit(ctx, call, "Changed", func(doc *jsondoc.Object) error {
		entry, err := s.Find(doc, call)
		if err != nil {
			return err
		}
		return s.set(call, entry)
	})
}

// Remove is the verb that takes an entry out of the file.
func (s *Section) Remove(ctx context.Context, call *cli.Call) error {
	return s.edit(ctx, call, "Removed", func(doc *jsondoc.Object) error {
		_, err := s.Find(doc, call)
		if err == nil {
			holder, _ := s.holder(doc, call)
			holder.Object(s.Key).Delete(s.name(call))
		}
		return err
	})
}

func (s *Section) read(call *cli.Call) (*jsondoc.Object, error) {
	in, err := equipment.Read(call.Env.Config)
	if s.File == equipment.ActualFile {
		return in.Actual, err
	}
	return in.Desired, err
}

// Show is the verb that prints an entry.
func (s *Section) Show(_ context.Context, call *cli.Call) error {
	doc, err := s.read(call)
	if err == nil {
		doc, err = s.Find(doc, call)
	}
	if err != nil {
		return err
	}
	return call.PrintDocument(doc, doc)
}

// List makes the verb that prints a table of the entries.
func (s *Section) List(fields ...string) func(context.Context, *cli.Call) error {
	return func(_ context.Context, call *cli.Call) error {
		doc, err := s.read(call)
		if err == nil {
			doc, err = s.holder(doc, call)
		}
		if err != nil {
			return err
		}
		entries := jsondoc.New()
		if doc.Object(s.Key) != nil {
			entries = doc.Object(s.Key)
		}
		return call.PrintAs(entries, func(w io.Writer) {
			table.Row(w, strings.Fields(strings.ToUpper("name "+strings.Join(fields, " ")))...)
			for _, entry := range equipment.Entries(doc, s.Key) {
				cells := []string{entry.Name}
				for _, field := range fields {
					cells = append(cells, entry.String(field))
				}
				table.Row(w, cells...)
			}
		})
	}
}

// DeviceSettings are the options that switches and access points share.
var DeviceSettings = []cli.Setting{
	{Flag: "vendor", Field: "vendor", Usage: "`unifi`, mikrotik, or any other name for one that is set by hand"},
	{Flag: "ip", Field: "managementIp", Usage: "its `ADDRESS`, or its URL"},
	{Flag: "managed", Field: "managed", Usage: "`auto`, or manual to set it by hand whatever its vendor"},
	{Flag: "model", Field: "model", Usage: "its `MODEL`"},
	{Flag: "location", Field: "location", Usage: "its `PLACE`"},
	{Flag: "description", Field: "description", Usage: "any `TEXT`"},
}
