package executor

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/wire"
	"mothership/internal/site"
)

const (
	mostFollowers = 16
	firstLines    = "200"
	// recheck is how soon a log ends after its reader's sign-in.
	recheck = time.Second
)

// logs follows a module's output as lines of text, with secrets masked. With ?failed it gives what is kept of containers that failed.
func (e *executor) logs(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if _, err := e.admin(r); err != nil {
		wire.Fail(w, err)
		return
	}
	if err := site.CheckName("module", name); err != nil {
		wire.Fail(w, addon.BadRequest.Errorf("%w", err))
		return
	}
	select {
	case e.followers <- struct{}{}:
		defer func() { <-e.followers }()
	default:
		wire.Fail(w, addon.Conflict.Errorf("%d logs are open already: close one", mostFollowers))
		return
	}
	args := []string{"logs", name, "--follow", "--tail", firstLines}
	if r.URL.Query().Has("failed") {
		args = []string{"logs", name, "--failed"}
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	cmd, err := mothership(ctx, e.env, args...)
	if err != nil {
		wire.Fail(w, err)
		return
	}
	go e.endWithSignIn(r.WithContext(ctx), cancel)
	stream, masked := http.NewResponseController(w), masking(e.env, secretsAge)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_ = stream.Flush()
	_ = runByLine(cmd, func(line string) { // the command's own lines say why it failed
		fmt.Fprintln(w, masked(line))
		_ = stream.Flush() // a reader that has gone ends ctx
	})
}

func (e *executor) endWithSignIn(r *http.Request, end func()) {
	defer end()
	for tick := time.Tick(recheck); ; {
		select {
		case <-r.Context().Done():
			return
		case <-tick:
		}
		if _, err := e.admin(r); err != nil {
			return
		}
	}
}
