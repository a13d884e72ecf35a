package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mothership/internal/backup"
	"mothership/internal/backup/restic"
	"mothership/internal/cli"
	"mothership/internal/component/control"
	"mothership/internal/files"
	"mothership/internal/files/jsondoc"
	"mothership/internal/module/generation"
	"mothership/internal/module/lifecycle"
	"mothership/internal/workload/history"
)

// restore makes the backup a generation with a copy, and has a rollback go there. That sets the data aside, and survives a kill.
func restore(ctx context.Context, s *session, call *cli.Call) error {
	name, repository := call.Arg(0), s.open(ctx, roleOf(call))
	entry, err := repository.catalog.Find(name, call.String("at"))
	switch err = cmp.Or(repository.err, err); {
	case err != nil:
		return err
	case call.String("to") != "":
		return restoreFiles(ctx, repository, entry, call)
	case call.IsSet("path") || name == backup.SiteSubject:
		return cli.Usagef("files are restored to a folder: name one with --to")
	}
	subjects, err := s.subjects(name)
	if err != nil {
		return fmt.Errorf("%s has no containers here: add it again first, or take its files with --to", name)
	}
	kit, trees, err := repository.kit(ctx, s.env, entry)
	if err != nil {
		return err
	}
	only, subject := call.StringSlice("only"), subjects[0]
	chosen := slices.DeleteFunc(slices.Clone(kit.Places), func(p backup.Place) bool { return len(only) > 0 && !slices.Contains(only, p.Source) })
	if len(chosen) < len(only) || kit.Topology != subject.Topology || kit.Module != subject.Module {
		return fmt.Errorf("the backup %s is of topology %s, and has: %s", entry.Short(), kit.Topology, describe(kit.Places))
	}
	question := fmt.Sprintf("%s goes back to its backup %s of %s: generation %d, with %s. What that displaces is set aside, and the app is started. Restore it?",
		name, entry.Short(), history.Time(entry.At), entry.Generation, describe(chosen))
	if err := call.Confirm(question); err != nil {
		return err
	}
	if err := s.number(kit); err != nil {
		return err
	}
	request := backup.RuntimeRequest{Action: backup.Stage, Topology: kit.Topology, Kit: kit, From: repository.source(entry), Only: only}
	staged, err := askRuntime(ctx, s.env, request)
	if err == nil && kit.Release != nil {
		err = s.addRelease(ctx, kit, trees)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed, since %w", err)
	}
	for _, note := range staged.Notes {
		s.env.Log.Warnf("%s", note)
	}
	var sources []string
	for _, place := range staged.Staged {
		sources = append(sources, place.Source)
	}
	if err := s.goBack(ctx, call, kit, staged.Staged); err != nil {
		return err
	}
	return backup.SettleKept(s.env.Config, name, entry.ID, sources)
}

func keep(_ context.Context, s *session, call *cli.Call) error {
	if _, err := s.subjects(call.Arg(0)); err != nil {
		return err
	}
	if err := files.Remove(backup.KeptFile(s.env.Config, call.Arg(0))); err != nil {
		return err
	}
	return call.Printf("the folders of %s stay as they are", call.Arg(0))
}

func (s *session) goBack(ctx context.Context, call *cli.Call, kit *backup.Kit, staged []history.Place) error {
	manager, data := "container-manager", "--keep-data"
	if kit.Module != "" {
		manager = "module-manager"
	}
	if len(staged) > 0 {
		data = "--from=" + history.RestoreCopy
	}
	args := []string{"rollback", kit.Subject(), fmt.Sprint("--to=", kit.Generation.Number), data, "--yes", fmt.Sprint("--json=", call.Bool("json"))}
	// A rollback leaves a shared folder alone unless it is named, and so would the command that undoes this one.
	if slices.ContainsFunc(staged, func(place history.Place) bool { return !place.IsVolume() }) {
		for _, place := range staged {
			args = append(args, "--only="+place.Source)
		}
	}
	code, err := control.Run(ctx, s.env, call.Stdout, manager, args...)
	return cmp.Or(err, cli.Exit(code))
}

func describe(places []backup.Place) string {
	var names []string
	for _, place := range places {
		names = append(names, fmt.Sprintf("%s (%s)", place.Place, human(place.Bytes)))
	}
	return cmp.Or(strings.Join(names, ", "), "no data")
}

// number gives the kit's generation a new number, if its own means another generation here.
func (s *session) number(kit *backup.Kit) error {
	journal, err := history.Read(s.env.Config, kit.Topology)
	releases, problem := generation.Read(s.env.Config, kit.Subject())
	if err != nil || problem != nil {
		return errors.Join(err, problem)
	}
	kept, release := journal.Generation(kit.Generation.Number), releases.Get(kit.Generation.Number)
	otherGraph := kept != nil && !sameJSON(kept.Graph, kit.Generation.Graph)
	otherRelease := kit.Release != nil && release != nil && !release.At.Equal(kit.Release.At)
	if otherGraph || otherRelease {
		kit.Generation.Number = slices.Max(append(releases.Numbers(), journal.Next()-1)) + 1
	}
	if kit.Release != nil {
		kit.Release.Number = kit.Generation.Number
	}
	return nil
}

func sameJSON(a, b any) bool {
	first, _ := jsondoc.Format(a) // both are plain data
	second, _ := jsondoc.Format(b)
	return string(first) == string(second)
}

func (s *session) addRelease(ctx context.Context, kit *backup.Kit, trees string) error {
	held, err := lifecycle.Lock(ctx, s.env.Config, kit.Module)
	if err != nil {
		return err
	}
	defer held.Release()
	store := generation.Open(s.env.Config, s.site)
	defer store.Close()
	releases, err := generation.Read(s.env.Config, kit.Module)
	if err = cmp.Or(err, store.Take(ctx, trees)); err != nil || releases.Get(kit.Release.Number) != nil {
		return err
	}
	releases.Generations = append(releases.Generations, *kit.Release)
	slices.SortFunc(releases.Generations, func(a, b generation.Generation) int { return a.Number - b.Number })
	return releases.Save()
}

// restoreFiles writes files into a folder that holds none. They become this user's.
func restoreFiles(ctx context.Context, repository *repository, entry backup.Entry, call *cli.Call) error {
	target, err := filepath.Abs(call.String("to"))
	if entries, _ := os.ReadDir(target); err != nil || len(entries) > 0 {
		return cmp.Or(err, fmt.Errorf("%s holds files: name a new or empty folder", target))
	}
	r := restic.Restore{Snapshot: entry.ID, Folder: backup.DataPath, Target: target}
	if entry.Subject == backup.SiteSubject {
		r.Folder = entry.Root
	}
	for _, name := range call.StringSlice("path") {
		r.Include = append(r.Include, restic.Literal(strings.TrimPrefix(path.Clean(name), "/")))
	}
	if err := os.MkdirAll(target, 0o700); err != nil {
		return err
	}
	reply, err := askRestic(ctx, call.Env, backup.RepositoryRequest{Action: backup.FetchFiles, Access: repository.access, Restore: r})
	if err != nil || reply.Files == 0 {
		return cmp.Or(err, fmt.Errorf("the backup %s has no such file", entry.Short()))
	}
	caution := ""
	if entry.Damaged {
		caution = ". That backup is DAMAGED: files may be missing, or lack parts of their content"
	}
	return call.Printf("%d files and folders of the backup of %s are in %s%s", reply.Files, history.Time(entry.At), target, caution)
}
