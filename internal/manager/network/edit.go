package network

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module"
	"mothership/internal/network"
	"mothership/internal/network/equipment"
	"mothership/internal/site"
	"mothership/internal/site/environments"
	"mothership/internal/site/zones"
)

const nextStep = "See what that changes with 'mothership network reconcile'."

// edit changes zones.json, unless that would bring a new error to it or to what refers to it.
func edit(ctx context.Context, call *cli.Call, change func(doc *jsondoc.Object) error) error {
	root, path := call.Env.Config, call.Env.Config.Path(zones.File)
	modules, _, err := module.List(root)
	if err != nil {
		return err
	}
	inventory, _ := equipment.Read(root) // a broken one does not keep the zones from being edited
	check := func(doc *jsondoc.Object) finding.List {
		_, unbound := environments.EffectiveZones(root, path, doc)
		found := slices.Concat(zones.Validate(path, doc), unbound, inventory.Check(root, zones.Of(doc)))
		if !call.Bool("force") {
			found = append(found, network.CheckModules(root, modules, zones.Of(doc))...)
		}
		return found
	}
	err = root.EditOrCreate(ctx, zones.File, finding.Guarded(check, change))
	if err != nil {
		return err
	}
	return writeEffective(ctx, call)
}

func editZone(ctx context.Context, call *cli.Call, done string, change func(doc *jsondoc.Object, z zones.Zone) error) error {
	err := edit(ctx, call, func(doc *jsondoc.Object) error {
		z, err := find(doc, call.Arg(0))
		if err != nil {
			return err
		}
		return change(doc, z)
	})
	if err != nil {
		return err
	}
	return call.Printf("Zone %s is %s. %s", call.Arg(0), done, nextStep)
}

func effectiveView(call *cli.Call) ([]byte, error) {
	root := call.Env.Config
	doc, err := network.ReadZones(root.Path(zones.File))
	if err != nil {
		return nil, err
	}
	effective, _ := environments.EffectiveZones(root, zones.File, doc)
	return jsondoc.Format(effective)
}

func writeEffective(ctx context.Context, call *cli.Call) error {
	view, err := effectiveView(call)
	if err != nil {
		return err
	}
	return call.Env.Config.Write(ctx, site.File{Name: zones.EffectiveFile, Content: view})
}

func changeState(call *cli.Call, z zones.Zone, state string) error {
	if strings.EqualFold(z.Doc.String("state"), "Mandatory") && !strings.EqualFold(state, "Mandatory") && !call.Bool("force") {
		return fmt.Errorf("zone %q is Mandatory: change that only with --force", z.Name)
	}
	z.Doc.Set("state", state)
	return nil
}

func setState(state string) func(context.Context, *cli.Call) error {
	return func(ctx context.Context, call *cli.Call) error {
		return editZone(ctx, call, strings.ToLower(state), func(_ *jsondoc.Object, z zones.Zone) error {
			if state == "Active" && z.Provisioned() {
				return nil
			}
			return changeState(call, z, state)
		})
	}
}

func modify(ctx context.Context, call *cli.Call) error {
	if !call.IsSet("set") {
		return cli.Usagef("give --set FIELD=VALUE")
	}
	return editZone(ctx, call, "changed", func(_ *jsondoc.Object, z zones.Zone) error {
		for _, setting := range call.StringSlice("set") {
			if err := setField(call, z, setting); err != nil {
				return err
			}
		}
		return nil
	})
}

var (
	editableFields = []string{zones.AccessTo, zones.PinholeFrom, "state", "tier", "isolated", "serves", "description", "SSID", "DHCP-start", "DHCP-end"}
	fixedFields    = []string{"vlantag", "ip", "type", "typeId", "subId", "bridge"}
)

func setField(call *cli.Call, z zones.Zone, setting string) error {
	field, value, ok := strings.Cut(setting, "=")
	number, notNumber := strconv.Atoi(value)
	switch {
	case !ok:
		return cli.Usagef("--set takes FIELD=VALUE, not %q", setting)
	case field == "ip" && z.Live() && !z.Provisioned(): // a Manual zone only describes a network, so nothing moves
		z.Doc.Set(field, value)
	case slices.Contains(fixedFields, field):
		return fmt.Errorf("a new %s would move all that is in the zone: add another zone, and move it there", field)
	case !slices.Contains(editableFields, field) && !z.Doc.Has(field):
		return fmt.Errorf("a zone has no field %q%s", field, finding.Suggest(field, editableFields))
	case field == zones.AccessTo || field == zones.PinholeFrom:
		z.Doc.Set(field, jsondoc.List(strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`,[]" `, r) })))
	case field == "state":
		return changeState(call, z, value)
	case value == "":
		z.Doc.Delete(field)
	case field == "isolated" && (value == "true" || value == "false"):
		z.Doc.Set(field, value == "true")
	case notNumber == nil && (field == "tier" || strings.HasPrefix(field, "DHCP-")):
		z.Doc.Set(field, number)
	default:
		z.Doc.Set(field, value)
	}
	return nil
}

// dropMentions takes the zones that gone reports out of every list.
func dropMentions(doc *jsondoc.Object, gone func(name string) bool) {
	for _, z := range zones.Of(doc) {
		for _, field := range []string{zones.AccessTo, zones.PinholeFrom} {
			if slices.ContainsFunc(z.Doc.Strings(field), gone) {
				z.Doc.Set(field, jsondoc.List(slices.DeleteFunc(z.Doc.Strings(field), gone)))
			}
		}
	}
}

func remove(ctx context.Context, call *cli.Call) error {
	return editZone(ctx, call, "deleted", func(doc *jsondoc.Object, z zones.Zone) error {
		references := environments.References{Zones: zones.Of(doc)}
		names, err := environments.Names(call.Env.Config)
		for _, name := range names {
			if environment, _ := environments.Read(call.Env.Config, name); references.ZoneOf(environment) == z.Name {
				return fmt.Errorf("environment %q is in zone %q: delete that first, or give it another zone", name, z.Name)
			}
		}
		doc.Delete(z.Name)
		dropMentions(doc, func(name string) bool { return name == z.Name })
		return errors.Join(err, changeState(call, z, "Inactive"))
	})
}

func bind(ctx context.Context, call *cli.Call) error {
	if call.Bool("unbind") == (call.String("environment") != "") {
		return cli.Usagef("give either --environment NAME or --unbind")
	}
	return editZone(ctx, call, "changed", func(_ *jsondoc.Object, z zones.Zone) error {
		field, served := z.Serves()
		if served == nil {
			field = "serves"
		}
		if call.Bool("unbind") {
			z.Doc.Delete(field)
		} else {
			z.Doc.Set(field, call.String("environment"))
		}
		return nil
	})
}
