package module

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/jsondoc"
	"mothership/internal/module"
	"mothership/internal/module/lifecycle"
	"mothership/internal/runlog"
)

func modifyCommand() *cli.Command {
	return &cli.Command{
		Name: "modify", Args: "MODULE", Summary: "Change a module's fields, then update it", Complete: installedNames,
		Example: "module-manager modify website --set memory=8192 --unset cores",
		Flags: append(updateFlags(),
			cli.Strings("set", "set a field, as `FIELD=VALUE`; dots reach into objects, and a list is JSON or has commas"),
			cli.Strings("unset", "drop your value of `FIELD`; one that the release has comes back"),
			cli.Bool("no-update", "only write the config; the next update applies it")),
		Run: modify,
	}
}

func modify(ctx context.Context, call *cli.Call) error {
	if !call.IsSet("set") && !call.IsSet("unset") {
		if call.Bool("no-update") {
			return cli.Usagef("give --set or --unset")
		}
		return update(ctx, call)
	}
	var before, after module.Module
	err := change(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		c, err := newChecker(call.Host, true)
		if err != nil {
			return err
		}
		before = m
		after, err = session.Edit(ctx, m.Name, func(fields *jsondoc.Object) error {
			path, edited := call.Host.Config.Path(module.File(m.Name)), module.Module{Name: m.Name, Doc: fields, Fields: fields}
			if err := assign(fields, call.StringSlice("set"), call.StringSlice("unset")); err != nil {
				return err
			}
			return c.checkNew(path, edited).NewErrors(c.checkNew(path, m))
		})
		return err
	})
	switch {
	case err != nil:
		return err
	case after.Dormant() != "":
		return call.Printf("changed %s; it is not updated, since %s", after.Name, after.Dormant())
	case call.Bool("no-update") || after.Name == module.ControlPlane:
		return call.Printf("changed %s; the next update applies it", after.Name)
	}
	result, err := updateNamed(ctx, call)
	if err != nil {
		return fmt.Errorf("the change is saved, and not applied yet: %w", err)
	}
	if result.Action == runlog.RolledBack { // or it would fail again every night
		ctx := context.WithoutCancel(ctx)
		err = change(ctx, call, func(session *lifecycle.Session, _ module.Module) error {
			_, err := session.Edit(ctx, before.Name, func(fields *jsondoc.Object) error { *fields = *before.Fields; return nil })
			return err
		})
		if err != nil {
			return fmt.Errorf("the update was rolled back (%s), and your change could not be undone: %w", result.Reason, err)
		}
		call.Host.Log.Warnf("your change to %s is undone too", before.Name)
	} else if result.IsFailure() {
		call.Host.Log.Warnf("your change stays in %s", module.File(before.Name))
	}
	return finishUpdate(call, result)
}

// assign applies FIELD=VALUE pairs, then removes fields.
func assign(fields *jsondoc.Object, pairs, unset []string) error {
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || slices.Contains(strings.Split(key, "."), "") {
			return cli.Usagef("%q is not of the form FIELD=VALUE", pair)
		}
		if err := mayAssign(key); err != nil {
			return err
		}
		fields.SetPath(key, typed(text, fields.GetPath(key), module.IsListField(key)))
	}
	for _, key := range unset {
		if err := mayAssign(key); err != nil {
			return err
		}
		if key == "moduleSource" || key == "location" {
			return fmt.Errorf("%s says where the module's scripts are: it can be set, but not removed", key)
		}
		fields.DeletePath(key)
	}
	return nil
}

func mayAssign(key string) error {
	if slices.Contains([]string{"environment", "variant", "installTime", "updateTime"}, key) {
		return fmt.Errorf("%s records the installation, and cannot be changed", key)
	}
	if key == "config" || strings.Contains(key, ":") {
		return fmt.Errorf("%s: name the field alone; it is written where the file has it", key)
	}
	return nil
}

// typed reads a value as the kind that its field has. A new field takes JSON, or else text.
func typed(text string, current any, isList bool) any {
	if _, isText := current.(string); isText {
		return text
	}
	value, err := jsondoc.ParseValue("", []byte(text))
	if _, wasList := current.([]any); (wasList || isList) && !strings.HasPrefix(strings.TrimSpace(text), "[") {
		items := []any{}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			items = append(items, strings.TrimSpace(item))
		}
		return items
	}
	if err != nil {
		return text
	}
	return value
}

func pinCommand() *cli.Command {
	return &cli.Command{
		Name: "pin", Args: "MODULE", Summary: "Keep a module out of the sweep; 'update MODULE' still works", Complete: installedNames,
		Example: "module-manager pin website --reason 'until the audit is over'",
		Flags:   []cli.Flag{environmentFlag(), cli.String("reason", "why, as `TEXT`")},
		Run: func(ctx context.Context, call *cli.Call) error {
			return setPin(ctx, call, cmp.Or(call.String("reason"), "by "+cli.UserName()), "%s is pinned: the sweep leaves it alone until 'module-manager unpin %[1]s'")
		},
	}
}

func unpinCommand() *cli.Command {
	return &cli.Command{
		Name: "unpin", Args: "MODULE", Summary: "Let the sweep update a module again", Example: "module-manager unpin website",
		Flags: []cli.Flag{environmentFlag()}, Complete: installedNames,
		Run: func(ctx context.Context, call *cli.Call) error {
			return setPin(ctx, call, "", "%s is updated again from the next run on")
		},
	}
}

func setPin(ctx context.Context, call *cli.Call, reason, message string) error {
	if call.Arg(0) == module.ControlPlane && reason != "" {
		return fmt.Errorf("the control plane follows its repository: hold that with 'site-manager repository hold'")
	}
	return change(ctx, call, func(session *lifecycle.Session, m module.Module) error {
		_, err := session.Edit(ctx, m.Name, func(fields *jsondoc.Object) error {
			if fields.Set(module.PinField, reason); reason == "" {
				fields.Delete(module.PinField)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return call.Printf(message, m.Name)
	})
}
