// Package harness builds the binaries for the tests that run them, and gives each test a site of its own.
package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"mothership/internal/files"
)

// Project is the root of the source tree.
var Project = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for !files.Exists(filepath.Join(dir, "go.tags")) {
		if dir == "/" {
			panic("tests must run inside the source tree")
		}
		dir = filepath.Dir(dir)
	}
	return dir
})

// Bin is the folder of the binaries, which are built first if they are out of date.
// TEST_BIN names another folder, whose binaries are used as they are.
var Bin = sync.OnceValue(func() string {
	if bin := os.Getenv("TEST_BIN"); bin != "" {
		return bin
	}
	return build("build", "bin")
})

var released = sync.OnceValue(func() string { return build("released", ".tools/released/bin") })

// Released is the folder of the last release's binaries. It skips the test in a copy without the project's history.
func Released(t testing.TB) string {
	t.Helper()
	if !files.Exists(filepath.Join(released(), "update-tappaas")) {
		t.Skip("skipped: this copy of the project lacks the commit of the last release")
	}
	return released()
}

// build makes a target, while no other test process does.
func build(target, dir string) string {
	lock, err := files.WaitLock(context.Background(), filepath.Join(Project(), "bin", ".lock"), files.Exclusive)
	if err != nil {
		panic(err)
	}
	defer lock.Release()
	if out, err := exec.Command("make", "-C", Project(), target).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("make %s: %v\n%s", target, err, out))
	}
	return filepath.Join(Project(), dir)
}

// goEnv keeps Go's caches in reach of a test that has a HOME of its own.
var goEnv = sync.OnceValue(func() (env []string) {
	names := []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOTOOLCHAIN"}
	out, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		panic(err)
	}
	for i, value := range strings.Split(strings.TrimSuffix(string(out), "\n"), "\n") {
		env = append(env, names[i]+"="+value)
	}
	for _, name := range []string{"GORACE", "GOCOVERDIR"} { // for the binaries of 'make test-race'
		if value := os.Getenv("TEST_" + name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return append(env, "GOPROXY=off")
})

// Corpus returns a path among real sites' files, or skips the test if they are not at hand.
func Corpus(t testing.TB, path ...string) string {
	t.Helper()
	if os.Getenv("TAPPAAS_CORPUS") == "" {
		t.Skip("skipped: TAPPAAS_CORPUS names no folder of real files")
	}
	return filepath.Join(os.Getenv("TAPPAAS_CORPUS"), filepath.Join(path...))
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Within(time.Minute, holds) {
		t.Fatalf("timed out waiting until %s", what)
	}
}

// Within reports whether a condition came to hold in time.
func Within(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Status         int
}

func (o Output) String() string { return fmt.Sprintf("status %d\n%s%s", o.Status, o.Stdout, o.Stderr) }

// Capture runs a command to its end.
func Capture(t testing.TB, cmd *exec.Cmd) Output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Contains fails the test unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}
