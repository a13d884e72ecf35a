package site

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"mothership/internal/files/jsondoc"
)

func parse(t *testing.T, text string) *jsondoc.Object {
	t.Helper()
	doc, err := jsondoc.Parse("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestConcurrentEditsAllLandAndKeepTheFile(t *testing.T) {
	root := Root{t.TempDir()}
	if err := os.WriteFile(root.Path("a.json"), []byte(`{"z": 1.0, "unknown": {"b": 1, "a": 2}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			if err := root.Edit(t.Context(), "a.json", func(doc *jsondoc.Object) error { doc.Set(fmt.Sprint(i), true); return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	text, _ := os.ReadFile(root.Path("a.json"))
	info, _ := os.Stat(root.Path("a.json"))
	kept := strings.HasPrefix(string(text), "{\n  \"z\": 1.0,\n  \"unknown\": {\n    \"b\": 1,")
	if parse(t, string(text)).Len() != 18 || !kept || info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v:\n%s", info.Mode(), text)
	}
	if root.Write(t.Context(), File{"../out.json", []byte("{}")}) == nil {
		t.Error("a write left the config root")
	}
}

func TestSchedule(t *testing.T) {
	for value, want := range map[string]string{
		`null`:                      "*-*-* 02:00:00",
		`["weekly"]`:                "*-*-* 02:00:00 warning",
		`["daily", null, 5]`:        "*-*-* 05:00:00",
		`["daily", "Monday", "05"]`: "*-*-* 05:00:00 warning",
		`["WEEKLY", "tuesday", 23]`: "Tue *-*-* 23:00:00",
		`{"frequency": "monthly", "weekday": "Sun"}`: "Sun *-*-01..07 02:00:00",
		`{"frequency": "weekly"}`:                    " warning",
		`{"frequency": "none"}`:                      "",
		`{"frequency": "hourly"}`:                    "error",
		`{"hour": 2.5}`:                              "error",
		`{"hour": [2]}`:                              "error",
		`["weekly", "Tue\nExecStart=x", 2]`:          "error",
		`"daily"`:                                    "error",
	} {
		schedule, found := ParseSchedule("site.json", parse(t, `{"updateSchedule": `+value+`}`))
		got := schedule.OnCalendar()
		if found.Err() != nil {
			got = "error"
		} else if len(found) > 0 {
			got += " warning"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestNextAndDue(t *testing.T) {
	at := func(text string) time.Time { parsed, _ := time.Parse(time.DateTime, text); return parsed }
	monthly := Schedule{Monthly, time.Tuesday, 23}
	if got := monthly.Next(at("2030-01-02 10:00:00")); !got.Equal(at("2030-02-05 23:00:00")) {
		t.Errorf("next is %v", got)
	}
	for text, want := range map[string]bool{
		"2030-02-05 23:00:00": true, "2030-02-06 00:30:00": true, "2030-02-05 22:59:00": false, "2030-02-06 10:00:00": false, "2030-02-12 23:00:00": false,
	} {
		if monthly.Due(at(text)) != want {
			t.Errorf("due at %s is not %v", text, want)
		}
	}
}
