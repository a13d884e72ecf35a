package faults

import (
	"encoding/json"
	"flag"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"mothership/tests/harness"
)

// all stands for the number of points that a story has.
const all = math.MaxInt

var everyPoint = flag.Bool("every-point", false, "try each fault at every point, and not at a seeded choice")

// A fault strikes at one of the changes that it applies to.
type fault struct {
	applies func(change) bool
	// strike is called for that change, and if the fault lasts for all later ones.
	strike func(*exec.Cmd) syscall.Errno
	lasts  bool
}

func needsRoom(c change) bool        { return c.call != "rename" && c.call != "remove" }
func noRoom(*exec.Cmd) syscall.Errno { return syscall.ENOSPC }

var (
	kill = fault{
		applies: func(change) bool { return true },
		strike:  func(cmd *exec.Cmd) syscall.Errno { _ = cmd.Process.Kill(); return syscall.EIO },
	}
	fullDisk = fault{applies: needsRoom, strike: noRoom, lasts: true}
	// briefFullDisk has room again for the next write, as when a log was rotated.
	briefFullDisk = fault{applies: needsRoom, strike: noRoom}
)

// A story is a command on a site, and what must hold after a fault in it.
type story struct {
	prepare func(*harness.Site)
	command []string
	check   func(s *harness.Site, struck harness.Output, again []string)
}

var digits = regexp.MustCompile(`[0-9a-f]*[0-9][0-9a-f]*`)

// try plays the story once for each of some points: first one for each kind of change to each file, then others, in seeded order.
func (st story) try(t *testing.T, f fault, points int) {
	t.Parallel()
	s := harness.NewSite(t, "[update]\njobs = 1")
	st.prepare(s)
	// A run starts every component that it finds, so this one finds no others.
	saved, tools := t.TempDir(), t.TempDir()
	s.Run("cp", filepath.Join(harness.Bin(), st.command[0]), tools)
	s.Env = append(s.Env, "PATH="+os.Getenv("PATH"))
	s.Run("cp", "-a", ".", saved)
	argv := append([]string{filepath.Join(tools, st.command[0])}, st.command[1:]...)
	var changes []change
	supervise(s, argv, func(_ *exec.Cmd, c change) syscall.Errno {
		if f.applies(c) {
			changes = append(changes, c)
		}
		return 0
	})
	var first, rest []int
	seen := map[string]bool{}
	for _, point := range rand.New(rand.NewPCG(1, 1)).Perm(len(changes)) {
		if kind := digits.ReplaceAllString(changes[point].String(), ""); seen[kind] {
			rest = append(rest, point)
		} else {
			first, seen[kind] = append(first, point), true
		}
	}
	if len(changes) < 10 {
		t.Fatalf("only these changes were seen: %s", changes)
	}
	if *everyPoint || points > len(changes) {
		points = len(changes)
	}
	t.Logf("%d of %d points, which are of %d kinds", points, len(changes), len(first))
	for _, point := range append(first, rest...)[:points] {
		t.Run(strconv.Itoa(point), func(t *testing.T) {
			s := &harness.Site{T: t, Dir: s.Dir, Env: s.Env}
			s.Run("sh", "-c", `rm -rf ./* && cp -a "$0/." .`, saved)
			count := -1
			struck := supervise(s, argv, func(cmd *exec.Cmd, c change) syscall.Errno {
				if !f.applies(c) {
					return 0
				}
				if count++; count == point {
					t.Logf("struck at: %s", c)
				} else if count < point || !f.lasts {
					return 0
				}
				return f.strike(cmd)
			})
			t.Log(struck)
			everyFileParses(s)
			st.check(s, struck, argv)
		})
	}
}

func everyFileParses(s *harness.Site) {
	s.T.Helper()
	harness.Must(s.T, filepath.WalkDir(s.Path("config"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "backup" || strings.HasPrefix(entry.Name(), "draft-")) {
			return fs.SkipDir // a copy that was cut short is never restored from
		}
		if strings.HasSuffix(path, ".json") || strings.HasSuffix(path, ".orig") {
			if content, _ := os.ReadFile(path); !json.Valid(content) {
				s.T.Errorf("%s is torn: %q", path, content)
			}
		}
		return err
	}))
}

// holds requires that jq finds a filter true of a file.
func holds(s *harness.Site, file, filter string) {
	s.T.Helper()
	if s.Try("jq", "-e", filter, file).Status != 0 {
		s.T.Errorf("%s is not true of %s:\n%s", filter, file, s.Read(file))
	}
}

// editByHand adds a field to a file of JSON, as its owner might.
func editByHand(s *harness.Site, file, field string) {
	s.Write(file, strings.Replace(s.Read(file), "{", "{"+field+",", 1))
}
