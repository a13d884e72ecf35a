package identity

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/cli/table"
	"mothership/internal/files/finding"
	"mothership/internal/files/jsondoc"
	"mothership/internal/identity"
	"mothership/internal/site/local"
)

// An option is a flag that sets a field. A list also has --add-FLAG and --remove-FLAG.
type option struct {
	flag, field, usage string
	list               bool
}

var (
	displayName = option{"displayName", "displayName", "the `NAME` as people should see it", false}
	roles       = option{"roles", "roles", "its `ROLES`, with commas", true}

	options = map[identity.Kind][]option{
		identity.Role: {displayName, {"description", "description", "what it is for, as `TEXT`", false}},
		identity.Organization: {
			displayName, {"type", "type", "`company`, family, foundation or customer", false},
			{"owner", "owner", "the `USER` who owns it", false}, {"parentOrg", "parentOrg", "the `ORGANIZATION` above it", false},
		},
		identity.Group: {
			displayName, {"type", "type", "`team`, department, family-members, access-set or ad-hoc", false},
			{"ownerOrg", "ownerOrg", "the `ORGANIZATION` that owns it", false}, roles,
		},
		identity.User: {
			displayName, {"email", "primaryEmail", "the mail `ADDRESS`", false}, {"state", "state", "`active`, planned, suspended or terminated", false},
			{"groups", "memberOf", "its `GROUPS`, with commas", true}, roles,
		},
	}
	examples = map[identity.Kind]string{
		identity.Role: "editor", identity.Organization: "club --owner owner", identity.Group: "editors --ownerOrg office --roles user",
		identity.User: "reception --email reception@example.org --groups users",
	}
)

func entryCommand(kind identity.Kind) *cli.Command {
	noun := &cli.Command{Name: string(kind), Summary: fmt.Sprintf("List and edit %ss", kind)}
	if kind == identity.Organization {
		noun.Name, noun.Aliases = "org", []string{string(kind)}
	}
	name, _, _ := strings.Cut(examples[kind], " ")
	verb := func(verb, args, summary, example string, run func(context.Context, *cli.Call, identity.Kind) error, flags ...cli.Flag) {
		noun.Commands = append(noun.Commands, &cli.Command{
			Name: verb, Args: args, Summary: fmt.Sprintf(summary, kind), Flags: flags,
			Example:  strings.TrimSpace(fmt.Sprint("identity-manager ", noun.Name, " ", verb, " ", example)),
			Run:      func(ctx context.Context, call *cli.Call) error { return run(ctx, call, kind) },
			Complete: func(env local.Env) []string { d, _ := read(env); return d.Names(kind) },
		})
	}
	verb("list", "", "List the %ss", "", list)
	verb("show", "NAME", "Show one %s", name, show)
	verb("add", "NAME", "Declare a new %s", examples[kind], add, fieldFlags(kind)...)
	verb("modify", "NAME", "Change a %s", name+" --displayName 'Front desk'", modify, fieldFlags(kind)...)
	verb("delete", "NAME", "Delete the file of a %s; Authentik keeps what it has", name, remove,
		cli.Bool("force", "also take it out of the lists that name it"), noReconcileFlag())
	return noun
}

func fieldFlags(kind identity.Kind) []cli.Flag {
	flags := []cli.Flag{noReconcileFlag()}
	for _, o := range options[kind] {
		if flags = append(flags, cli.String(o.flag, o.usage)); o.list {
			flags = append(flags, cli.String("add-"+o.flag, "further `NAMES`"), cli.String("remove-"+o.flag, "`NAMES` to drop"))
		}
	}
	return flags
}

func setFields(call *cli.Call, kind identity.Kind, doc *jsondoc.Object) {
	split := func(flag string) (names []string) {
		for name := range strings.SplitSeq(call.String(flag), ",") {
			names = append(names, strings.TrimSpace(name))
		}
		return names
	}
	for _, o := range options[kind] {
		switch names := doc.Strings(o.field); {
		case o.list && (call.IsSet(o.flag) || call.IsSet("add-"+o.flag) || call.IsSet("remove-"+o.flag)):
			if call.IsSet(o.flag) {
				names = split(o.flag)
			}
			setList(doc, o.field, append(names, split("add-"+o.flag)...), split("remove-"+o.flag))
		case call.IsSet(o.flag) && call.String(o.flag) == "":
			doc.Delete(o.field)
		case call.IsSet(o.flag):
			doc.Set(o.field, call.String(o.flag))
		}
	}
}

func setList(doc *jsondoc.Object, field string, names, except []string) {
	items := []any{}
	for _, name := range names {
		if name != "" && !slices.Contains(except, name) && !slices.Contains(items, any(name)) {
			items = append(items, name)
		}
	}
	doc.Set(field, items)
}

func lookUp(d identity.Directory, kind identity.Kind, name string) (*jsondoc.Object, error) {
	if doc := d.Entries[kind][name]; doc != nil {
		return doc, nil
	}
	return nil, fmt.Errorf("no %s %q%s", kind, name, finding.Suggest(name, d.Names(kind)))
}

func cell(doc *jsondoc.Object, field string) string {
	if field == "state" {
		return identity.StateOf(doc)
	}
	return strings.Join(doc.Names(field), ", ")
}

func list(_ context.Context, call *cli.Call, kind identity.Kind) error {
	d, found := read(call.Env)
	docs := []*jsondoc.Object{}
	for _, name := range d.Names(kind) {
		docs = append(docs, d.Entries[kind][name])
	}
	for _, problem := range found {
		call.Env.Log.Warnf("%s", problem)
	}
	return call.PrintAs(docs, func(w io.Writer) {
		heading := []string{"NAME"}
		for _, o := range options[kind] {
			heading = append(heading, strings.ToUpper(o.flag))
		}
		table.Row(w, heading...)
		for _, doc := range docs {
			row := []string{doc.String("name")}
			for _, o := range options[kind] {
				row = append(row, cell(doc, o.field))
			}
			table.Row(w, row...)
		}
	})
}

func show(_ context.Context, call *cli.Call, kind identity.Kind) error {
	d, found := read(call.Env)
	doc, err := lookUp(d, kind, call.Arg(0))
	if err != nil {
		return errors.Join(err, found.Err())
	}
	return call.PrintAs(doc, func(w io.Writer) {
		table.Row(w, "name", call.Arg(0))
		for _, o := range options[kind] {
			table.Row(w, o.field, cell(doc, o.field))
		}
	})
}

func add(ctx context.Context, call *cli.Call, kind identity.Kind) error {
	return edit(ctx, call, func(d identity.Directory) error {
		name := call.Arg(0)
		if d.Entries[kind][name] != nil {
			return fmt.Errorf("%s %q exists: change it with modify", kind, name)
		}
		d.Entries[kind][name] = jsondoc.New("name", name, "displayName", name)
		setFields(call, kind, d.Entries[kind][name])
		return nil
	})
}

func modify(ctx context.Context, call *cli.Call, kind identity.Kind) error {
	return edit(ctx, call, func(d identity.Directory) error {
		doc, err := lookUp(d, kind, call.Arg(0))
		if err == nil {
			setFields(call, kind, doc)
		}
		return err
	})
}

func remove(ctx context.Context, call *cli.Call, kind identity.Kind) error {
	return edit(ctx, call, func(d identity.Directory) error {
		name := call.Arg(0)
		doc, err := lookUp(d, kind, name)
		if err != nil {
			return err
		}
		for _, r := range d.References() {
			switch user := d.Entries[r.From][r.Name]; {
			case r.To != kind || r.Target != name:
			case user.Array(r.Field) == nil:
				return fmt.Errorf("%s %q has it as %s: change that first", r.From, r.Name, r.Field)
			case !call.Bool("force"):
				return fmt.Errorf("%s %q has it under %s: change that first, or pass --force", r.From, r.Name, r.Field)
			default:
				setList(user, r.Field, user.Strings(r.Field), []string{name})
			}
		}
		if kind == identity.User && identity.StateOf(doc) == identity.Active {
			call.Env.Log.Warnf("%s can still sign in: only the state terminated deletes an account", name)
		}
		delete(d.Entries[kind], name)
		return nil
	})
}
