package site

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"mothership/internal/cli"
	"mothership/internal/files/jsondoc"
	"mothership/internal/site"
	"mothership/internal/site/repo"
)

var settings = []cli.Setting{
	{Flag: "displayName", Field: "displayName", Usage: "the `NAME` that people see"},
	{Flag: "owner", Field: "owner", Usage: "the `ORGANIZATION` that owns it"},
	{Flag: "email", Field: "email", Usage: "the `ADDRESS` that hears of failures"},
	{Flag: "automaticReboot", Field: "automaticReboot", Usage: "`true` or false"},
	{Flag: "snapshotRetention", Field: "snapshotRetention", Usage: "keep `N` generations of each module, and snapshots of each guest"},
	{Flag: "backupTarget", Field: "backup.target", Usage: "the backup `HOST`"},
	{Flag: "backupOffsite", Field: "backup.offsite", Usage: "the offsite `HOST`"},
	{Flag: "backupDefaultSchedule", Field: "backup.defaultSchedule", Usage: "`daily`, weekly, monthly or HH:MM"},
	{Flag: "backupDefaultRetention", Field: "backup.defaultRetention", Usage: "a `PERIOD` such as 30d or 7y"},
	{Flag: "locationCountry", Field: "location.country", Usage: "a two-letter `CODE`"},
	{Flag: "locationTimezone", Field: "location.timezone", Usage: "a time `ZONE`"},
	{Flag: "locationLocale", Field: "location.locale", Usage: "a `LOCALE` such as en_US"},
	{Flag: "locationCity", Field: "location.city", Usage: "the `CITY`"},
	{Flag: "locationBuilding", Field: "location.building", Usage: "the `BUILDING`"},
	{Flag: "networkIsp", Field: "network.isp", Usage: "the provider's `NAME`"},
	{Flag: "networkPublicIp", Field: "network.publicIp", Usage: "an `ADDRESS`, or auto"},
	{Flag: "updateFrequency", Field: "updateSchedule.frequency", Usage: "`daily`, weekly, monthly or none"},
	{Flag: "updateWeekday", Field: "updateSchedule.weekday", Usage: "the `DAY`, if weekly or monthly (default: Tuesday)"},
	{Flag: "updateHour", Field: "updateSchedule.hour", Usage: "the `HOUR`, from 0 to 23"},
}

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Summary: "Show site.json", Example: "site-manager show",
		Run: func(_ context.Context, call *cli.Call) error {
			s, err := call.Env.Config.Site()
			if s.Doc == nil {
				return err
			}
			var addresses []string
			for _, entry := range s.Doc.Objects("repositories") {
				entry.Set("url", repo.Redact(entry.String("url")))
				addresses = append(addresses, entry.String("url"))
			}
			brief := s.Doc.Clone()
			brief.Set("repositories", strings.Join(addresses, ", "))
			return call.PrintDocument(s.Doc, brief)
		},
	}
}

func modifyCommand() *cli.Command {
	return &cli.Command{
		Name: "modify", Summary: "Change site.json; an empty value removes a field", Flags: cli.SettingFlags(settings),
		Example: "site-manager modify --updateFrequency weekly --updateWeekday Sunday",
		Run: func(ctx context.Context, call *cli.Call) error {
			err := edit(ctx, call.Env, func(doc *jsondoc.Object) error {
				if applySettings(call, doc, settings) == 0 {
					return cli.Usagef("give something to change; see '%s --help'", call.FullName())
				}
				return nil
			})
			if err != nil {
				return err
			}
			return call.Printf("changed site.json")
		},
	}
}

// applySettings writes options into a site of either form, each as the type of its field, and counts them.
func applySettings(call *cli.Call, doc *jsondoc.Object, all []cli.Setting) int {
	given := slices.DeleteFunc(slices.Clone(all), func(setting cli.Setting) bool { return !call.IsSet(setting.Flag) })
	for i, setting := range given {
		if key, ok := strings.CutPrefix(setting.Field, "location."); ok && doc.Has("primaryLocation") {
			if given[i].Field = "locations." + doc.String("primaryLocation") + "." + key; key == "locale" {
				given[i].Field = key
			}
		}
	}
	touches := func(prefix string) bool {
		return slices.ContainsFunc(given, func(setting cli.Setting) bool { return strings.HasPrefix(setting.Field, prefix) })
	}
	if schedule := site.ScheduleOfTriple(doc.Get("updateSchedule")); schedule != nil && touches("updateSchedule.") {
		doc.Set("updateSchedule", schedule)
	}
	call.ApplySettings(doc, given)
	if schedule := doc.Object("updateSchedule"); touches("updateSchedule.frequency") {
		// Without a day, a weekly or monthly update would never run.
		needsDay := slices.Contains([]string{"weekly", "monthly"}, strings.ToLower(schedule.String("frequency")))
		if needsDay && schedule.String("weekday") == "" {
			schedule.Set("weekday", "Tuesday")
		} else if !needsDay && !touches("updateSchedule.weekday") {
			doc.DeletePath("updateSchedule.weekday")
		}
	}
	for _, field := range []string{"snapshotRetention", "updateSchedule.hour"} {
		if n, err := strconv.Atoi(jsondoc.Line(doc.GetPath(field))); err == nil && touches(field) {
			doc.SetPath(field, json.Number(strconv.Itoa(n)))
		}
	}
	if on, err := strconv.ParseBool(doc.String("automaticReboot")); err == nil && touches("automaticReboot") {
		doc.Set("automaticReboot", on)
	}
	return len(given)
}
