package provider

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"mothership/internal/component"
	"mothership/internal/module/hook"
)

func TestAComponentIsJudgedByItsReplyAlone(t *testing.T) {
	misleading := hook.Output{Script: "x", Failures: []string{"a mark in a log line"}, Deferred: []string{"another"}}
	for name, c := range map[string]struct {
		reply  string
		output hook.Output
		want   string
	}{
		"marks in its text":  {`{"verdict": "ok"}`, misleading, "true 0 [] [] <nil>"},
		"a deferred change":  {`{"verdict": "ok", "result": {"deferred": ["reboot"]}}`, hook.Output{}, "true 0 [] [reboot] <nil>"},
		"a failure":          {`{"verdict": "failed", "failures": ["web: crash"]}`, hook.Output{Status: 1}, "true 1 [web: crash] [] a:b update failed: web: crash"},
		"an absent system":   {`{"verdict": "absent"}`, hook.Output{Status: 3}, "false 0 [] [] <nil>"},
		"an unknown verdict": {`{"verdict": "splendid"}`, hook.Output{}, "true 1 [] [] a:b update failed"},
		"no reply":           {`done`, misleading, "true 125 [] [] x gave no reply"},
		"another release":    {``, hook.Output{Status: 64}, "true 125 [] [] c is from another release"},
	} {
		run := func(_ context.Context, _ string, script hook.Script) hook.Output {
			fmt.Fprint(script.Stdout, c.reply)
			return c.output
		}
		o := Component{Service: "a:b", Path: "/bin/c"}.Serve(t.Context(), run, component.ServiceRequest{Verb: component.Update})
		if got := fmt.Sprint(o.Ran, o.Status, o.Failures, o.Deferred, o.Err); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
