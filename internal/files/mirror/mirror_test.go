package mirror

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"mothership/tests/seeded"
)

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t interface{ Fatal(...any) }, dir, script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatal(script, err, string(out))
	}
}

// describe lists all that must survive, by other means than the package's own.
func describe(t interface{ Fatal(...any) }, dir string) string {
	var text strings.Builder
	firstName := map[uint64]string{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		stat, name := info.Sys().(*syscall.Stat_t), strings.TrimPrefix(path, dir)
		firstName[stat.Ino] = cmp.Or(firstName[stat.Ino], name)
		target, _ := os.Readlink(path)
		label := make([]byte, 100)
		n, _ := unix.Lgetxattr(path, "user.label", label)
		fmt.Fprintln(&text, name, info.Mode(), stat.Uid, stat.Gid, stat.Mtim, firstName[stat.Ino], target, string(label[:max(n, 0)]))
		if info.Mode().IsRegular() {
			content, err := os.ReadFile(path)
			fmt.Fprintf(&text, "  %x %v\n", sha256.Sum256(content), err)
		}
		return nil
	}))
	return text.String()
}

// age waits until the file clock has moved on, so that the stamps of all files so far are trusted.
func age(t *testing.T) {
	start := time.Now().UnixNano()
	for now := (unix.Timespec{}); now.Nano() <= start; runtime.Gosched() {
		must(t, unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now))
	}
}

// take makes a snapshot, and calls between while the tree still counts as in use.
func take(t interface{ Fatal(...any) }, live Tree, dir, base string, between func()) *Snapshot {
	s := NewSnapshot(live, dir, base)
	_, err := s.Measure(0)
	must(t, errors.Join(err, s.Precopy(new(Progress))))
	between()
	must(t, s.Finish(new(Progress)))
	return s
}

func temp(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() { _ = Remove(dir) })
	return dir
}

func TestEveryKindOfFileSurvives(t *testing.T) {
	live, store := temp(t), temp(t)
	shell(t, live, `mkdir -p a/b closed; echo x >a/b/file; ln a/b/file second-name; ln -s /nowhere link; mkfifo pipe; : >empty
		echo y >closed/file; chmod 555 closed; echo z >setuid; chmod 4750 setuid; truncate -s 200M sparse; echo end >>sparse; touch -d 2001-01-01 a
		[ "$(id -u)" != 0 ] || chown -h 70:71 a/b a/b/file link .`)
	if err := unix.Setxattr(live+"/a/b/file", "user.label", []byte("kept"), 0); err != nil {
		t.Log("this file system has no extended attributes:", err)
	}
	want := describe(t, live)
	take(t, Tree{Path: live}, store+"/1", "", func() {})
	shell(t, live, "chmod -R u+w .; rm -r ./*; mkdir link; : >a; chmod 711 .")
	must(t, Restore(store+"/1", Tree{Path: live}, new(Progress)))
	if got := describe(t, live); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	for _, dir := range []string{live, store} {
		if used, err := Usage(dir); err != nil || used > 1<<20 {
			t.Errorf("the hole takes %d bytes in %s: %v", used, dir, err)
		}
	}
}

func TestWritesThatHideFromTimesAreCopied(t *testing.T) {
	live, store := temp(t), temp(t)
	shell(t, live, "printf 11111111 >mapped; printf 11111111 >rewritten; touch -d 2001-01-01 rewritten")
	f, err := os.OpenFile(live+"/mapped", os.O_RDWR, 0)
	must(t, err)
	defer f.Close()
	page, err := unix.Mmap(int(f.Fd()), 0, 8, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	defer func() { _ = unix.Munmap(page) }()
	base := ""
	for round, digit := range []byte("234") {
		page[0] = digit // the page is dirty before the snapshot begins
		age(t)
		dir := fmt.Sprint(store, "/", round)
		take(t, Tree{Path: live}, dir, base, func() {
			page[1] = digit
			shell(t, live, fmt.Sprintf("printf %c%[1]c | dd of=rewritten conv=notrunc; touch -d 2001-01-01 rewritten", digit))
		})
		page[2] = 'x'
		shell(t, live, "printf xxx | dd of=rewritten conv=notrunc; touch -d 2001-01-01 rewritten")
		for _, name := range []string{"mapped", "rewritten"} {
			if got, _ := os.ReadFile(dir + "/data/" + name); !bytes.HasPrefix(got, []byte{digit, digit}) {
				t.Errorf("round %d: %s is %s", round, name, got)
			}
		}
		base = dir
	}
}

func TestALaterSnapshotAndARestoreTouchOnlyWhatChanged(t *testing.T) {
	live, store := temp(t), temp(t)
	shell(t, live, "for i in $(seq 50); do echo $i >$i; done; mkdir own; echo old >own/file")
	tree := Tree{Path: live, Skip: []string{"/own"}}
	age(t)
	take(t, tree, store+"/1", "", func() {})
	shell(t, live, "echo changed >7; echo new >own/file")
	if second := take(t, tree, store+"/2", store+"/1", func() {}); second.Copied != 1 {
		t.Errorf("%d files were copied", second.Copied)
	}
	var progress Progress
	must(t, Restore(store+"/1", tree, &progress))
	shell(t, live, `[ "$(cat 7 own/file | xargs)" = "7 new" ]; [ "$(cat `+store+`/2/data/7)" = changed ]`)
	if progress.Load() != 2 {
		t.Errorf("%d bytes were put back", progress.Load())
	}
}

func TestASingleFileKeepsItsInode(t *testing.T) {
	live, store := temp(t), temp(t)
	shell(t, live, "echo old >file; ln file mounted")
	take(t, Tree{Path: live + "/file"}, store+"/1", "", func() {})
	shell(t, live, "echo much newer >file")
	must(t, Restore(store+"/1", Tree{Path: live + "/file"}, new(Progress)))
	shell(t, live, `[ "$(cat mounted)" = old ]`)
}

func TestAnySnapshotComesBackAfterAnyChanges(t *testing.T) {
	edits := []string{
		"echo $$ >A", "echo more >>A", "rm -rf A", "rm -rf A; mkdir A", "ln -f A B", "rm -rf A; ln -s B A", "mv -T A B",
		"chmod 750 A", "cp -p A B.new; mv -T B.new B",
	}
	name := rapid.SampledFrom([]string{"a", "b", "c", "a/x", "a/y", "b/x"})
	seeded.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp("", "mirror")
		must(t, errors.Join(err, os.Mkdir(dir+"/live", 0o755)))
		defer func() { _ = Remove(dir) }()
		live := Tree{Path: dir + "/live"}
		change := func() {
			var script string
			for _, edit := range rapid.SliceOfN(rapid.SampledFrom(edits), 0, 5).Draw(t, "edits") {
				script += "(" + strings.NewReplacer("A", name.Draw(t, "A"), "B", name.Draw(t, "B")).Replace(edit) + ") || true\n"
			}
			shell(t, live.Path, script)
		}
		change()
		take(t, live, dir+"/0", "", change)
		first := describe(t, live.Path)
		take(t, live, dir+"/1", dir+"/0", change)
		second := describe(t, live.Path)
		change()
		for i, want := range []string{first, second} {
			must(t, Restore(fmt.Sprint(dir, "/", i), live, new(Progress)))
			if got := describe(t, live.Path); got != want {
				t.Fatalf("snapshot %d gives:\n%s\nwant:\n%s", i, got, want)
			}
		}
	})
}

func TestAHardLinkInARenamedFolderComesBack(t *testing.T) {
	for _, moved := range []string{"a", "z"} {
		live, store := temp(t), temp(t)
		shell(t, live, "mkdir -p a/in z/in; echo x >a/in/file; ln a/in/file z/in/file")
		want := describe(t, live)
		age(t)
		take(t, Tree{Path: live}, store+"/1", "", func() {})
		shell(t, live, "mv "+moved+" "+store+"/moved") // which changes no file's ctime
		must(t, Restore(store+"/1", Tree{Path: live}, new(Progress)))
		if got := describe(t, live); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}

func TestACopyOfOnePassSparesTheNextItsWork(t *testing.T) {
	live, store := temp(t), temp(t)
	if h, _ := newHorizon(live); h.before == 0 {
		t.Skip("skipped: this file system's times do not show every write")
	}
	shell(t, live, "echo x >file")
	age(t)
	must(t, NewSnapshot(Tree{Path: live}, store+"/1", "").Finish(new(Progress)))
	size, err := NewSnapshot(Tree{Path: live}, store+"/2", store+"/1").Measure(0)
	if err != nil || size.Changed >= size.Bytes {
		t.Errorf("%+v, %v", size, err)
	}
}

// Reading terabytes of holes would outlast the test's time limit.
func TestAComparisonSkipsHolesAndSeesWhatIsBetweenThem(t *testing.T) {
	dir := temp(t)
	shell(t, dir, `for name in a same other more; do echo x >$name; truncate -s 8T $name; echo y >>$name; done; truncate -s -2 other; echo z >>other
		echo z | dd of=more bs=1G seek=1 conv=notrunc`)
	for name, want := range map[string]bool{"same": true, "other": false, "more": false} {
		a, b := root(dir+"/a"), root(dir+"/"+name)
		if sameContent(a, b) != want || sameContent(b, a) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
