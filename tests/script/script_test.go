// Package script tells the stories in testdata, a folder for each area, with the real binaries.
package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"mothership/internal/files"
	"mothership/tests/harness"
)

func TestScripts(t *testing.T) {
	areas, err := files.Matching("testdata", "*")
	harness.Must(t, err)
	for _, area := range areas {
		t.Run(filepath.Base(area), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir: area, RequireExplicitExec: true, Setup: setup,
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"status": status, "json": checkJSON, "release": release, "publish": publish, "follow": follow,
					"await": await, "trace": trace, "write": write,
				},
			})
		})
	}
}

func setup(env *testscript.Env) error {
	env.Vars = append(env.Vars, harness.Environment(env.WorkDir)...)
	env.Vars = append(env.Vars, "RESULT="+env.WorkDir+"/config/last-update-result.json")
	return errors.Join(harness.Furnish(env.WorkDir), filepath.WalkDir(env.WorkDir, func(path string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); err == nil && !entry.IsDir() && strings.HasPrefix(string(content), "#!") {
			return os.Chmod(path, 0o755)
		}
		return err
	}))
}

// status CODE PROGRAM [ARG...] is exec for a program that must end with that status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("status %d, want %s", got, args[0])
	}
}

// json FILE FILTER requires that jq finds the filter true. FILE may be stdout.
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	content := ts.ReadFile(args[0])
	cmd := exec.Command("jq", "-e", args[1])
	cmd.Stdin = strings.NewReader(content)
	if out, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != "true" {
		ts.Fatalf("jq says %s of:\n%s", out, content)
	}
}

// release NAME [FIELDS] writes the release file upstream/NAME/NAME.json and lists it in the catalog.
// Unless the module has its own, it gets an install.sh, update.sh and test.sh that add a line to $TRACE.
func release(ts *testscript.TestScript, _ bool, args []string) {
	name, fields := args[0], `"version": "1"`
	if len(args) > 1 {
		fields = args[1]
	}
	write(ts, false, []string{fmt.Sprintf("upstream/%s/%[1]s.json", name), "{" + fields + "}"})
	for _, script := range []string{"install", "update", "test"} {
		if path := fmt.Sprintf("upstream/%s/%s.sh", name, script); !files.Exists(ts.MkAbs(path)) {
			write(ts, false, []string{path, "#!/bin/sh", `echo "$1 ` + script + `" >>"$TRACE"`})
		}
	}
	var entries []map[string]string
	paths, _ := filepath.Glob(ts.MkAbs("upstream/*/install.sh"))
	for _, path := range paths {
		module := filepath.Base(filepath.Dir(path))
		entries = append(entries, map[string]string{"moduleName": module, "moduleJson": module + "/" + module + ".json"})
	}
	catalog, err := json.Marshal(map[string]any{"applicationModules": entries})
	ts.Check(err)
	write(ts, false, []string{"upstream/src/module-catalog.json", string(catalog)})
}

// publish [DIR [MESSAGE]] commits all in DIR, by default upstream.
func publish(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) == 0 {
		args = []string{"upstream"}
	}
	ts.Check(ts.Exec("sh", append([]string{"-c", harness.PublishScript, "publish"}, args...)...))
}

// follow [MODULE...] publishes upstream, adds it to the site as "modules", installs the modules and empties $TRACE.
func follow(ts *testscript.TestScript, _ bool, args []string) {
	publish(ts, false, nil)
	ts.Check(ts.Exec("site-manager", "repository", "add", "file://"+ts.MkAbs("upstream"), "--name", "modules"))
	for _, name := range args {
		ts.Check(ts.Exec("module-manager", "add", name))
	}
	ts.Check(os.Truncate(ts.MkAbs("trace"), 0))
}

// trace [LINE...] requires that $TRACE holds just these lines, and empties it.
func trace(ts *testscript.TestScript, _ bool, args []string) {
	if got, want := strings.TrimSpace(ts.ReadFile("trace")), strings.Join(args, "\n"); got != want {
		ts.Fatalf("the trace is:\n%s\nwant:\n%s", got, want)
	}
	ts.Check(os.Truncate(ts.MkAbs("trace"), 0))
}

// write FILE [LINE...] writes a file, which is executable if it starts with #!.
func write(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(harness.WriteFile(ts.MkAbs(args[0]), strings.Join(args[1:], "\n")+"\n"))
}

// await COMMAND waits until a shell command succeeds.
func await(ts *testscript.TestScript, _ bool, args []string) {
	if !harness.Within(time.Minute, func() bool { return ts.Exec("sh", "-c", args[0]) == nil }) {
		ts.Fatalf("timed out")
	}
}
