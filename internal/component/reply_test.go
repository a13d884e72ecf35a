package component

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"mothership/internal/engine"
)

func TestParseSnapshotRefusesUnknownWords(t *testing.T) {
	for words, valid := range map[string]bool{
		"list": true, "create a": true, "restore a": true, "delete a": true, "prune 0": true,
		"": false, "list a": false, "create": false, "restor a": false, "show a": false, "prune -1": false, "prune all": false, "delete ../a": false,
	} {
		request, err := ParseSnapshot(strings.Fields(words))
		if (err == nil) != valid || valid && strings.Join(request.Args(), " ") != words {
			t.Errorf("%q: got %+v, %v", words, request, err)
		}
	}
}

func TestConclude(t *testing.T) {
	planned := &engine.Result{Steps: []engine.Step{{Kind: "rule", Name: "a", Action: engine.Create}}}
	failed := &engine.Result{Applied: true, Steps: []engine.Step{
		{Name: "a", Status: engine.Failed, Error: "no\nimage", Fault: &engine.Fault{Class: engine.Permanent, Reason: "image-missing"}},
	}}
	for want, c := range map[string]struct {
		verb  ServiceVerb
		reply ServiceReply
		err   error
	}{
		"ok []":                              {Update, ServiceReply{Result: &engine.Result{}}, nil},
		"pending []":                         {Plan, ServiceReply{Result: planned}, nil},
		"failed [rule a is not as declared]": {Test, ServiceReply{Result: planned}, nil},
		"failed [a: no image] image-missing": {Update, ServiceReply{Result: failed}, nil},
		"failed [web: runs]":                 {Test, ServiceReply{Checks: Checks{{Component: "web", Check: "runs", Status: Failed}}}, nil},
		"failed [] socket":                   {Update, ServiceReply{}, engine.TransientFault("socket", io.EOF)},
		"absent []":                          {Update, ServiceReply{}, Absent("no Proxmox")},
	} {
		c.reply.Conclude(c.verb, c.err)
		got := fmt.Sprint(c.reply.Verdict, " ", c.reply.Failures)
		if c.reply.Fault != nil {
			got += " " + c.reply.Fault.Reason
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
