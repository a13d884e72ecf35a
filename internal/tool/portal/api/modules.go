package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"mothership/internal/addon"
	"mothership/internal/addon/access"
	"mothership/internal/addon/action"
	"mothership/internal/addon/wire"
	"mothership/internal/component/observe"
	"mothership/internal/site"
	"mothership/internal/tool/portal/auth"
)

// executor asks with the credential of the request. The portal has none of its own.
func (s server) executor(r *http.Request) action.Client {
	return action.Client{RunDir: s.env.Settings.RunDir, Credential: access.CredentialOf(r)}
}

func (s server) watched(r *http.Request, path string) (any, error) {
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	var answer json.RawMessage
	if err := observe.AskWatcher(ctx, s.env.Settings.RunDir, path, &answer); err != nil {
		return nil, addon.Unseen.Errorf("%w", err)
	}
	return answer, nil
}

func (s server) generations(r *http.Request) (any, error) {
	if err := site.CheckName("module", r.PathValue("name")); err != nil {
		return nil, addon.BadRequest.Errorf("%w", err)
	}
	return s.watched(r, "/modules/"+r.PathValue("name")+"/generations")
}

// plan answers with the command alone if there is no executor.
func (s server) plan(r *http.Request) (any, error) {
	var request action.Request
	if err := wire.Read(r, &request); err != nil {
		return nil, err
	}
	plan, err := request.Plan()
	if err != nil {
		return nil, err
	}
	if err := s.executor(r).Ask(r.Context(), http.MethodPost, "/actions/plan", request, &plan); !errors.Is(err, action.ErrAbsent) {
		return plan, err
	}
	return plan, nil
}

func (s server) confirm(r *http.Request) (any, error) {
	var confirmation struct{ Ticket string }
	if err := wire.Read(r, &confirmation); err != nil {
		return nil, err
	}
	if err := s.guard.Reconfirm(r); err != nil {
		return nil, err
	}
	var record action.Record
	err := s.executor(r).Ask(r.Context(), http.MethodPost, "/actions", confirmation, &record)
	return record, err
}

func (s server) actions(r *http.Request) (any, error) {
	var records []action.Record
	err := s.executor(r).Ask(r.Context(), http.MethodGet, "/actions", nil, &records)
	return records, err
}

func (s server) backups(r *http.Request) (any, error) {
	var listing json.RawMessage
	err := s.executor(r).Ask(r.Context(), http.MethodGet, "/modules/"+url.PathEscape(r.PathValue("name"))+"/backups", nil, &listing)
	return listing, err
}

// logs passes the executor's stream on through one buffer, so a flood takes no memory.
func (s server) logs(w http.ResponseWriter, r *http.Request) {
	r, stop := s.guard.WhileSignedIn(r, auth.UserOf(r))
	defer stop()
	path := "/modules/" + url.PathEscape(r.PathValue("name")) + "/logs"
	if r.URL.Query().Has("failed") {
		path += "?failed"
	}
	lines, err := s.executor(r).Open(r.Context(), http.MethodGet, path, nil)
	if err != nil {
		wire.Fail(w, err)
		return
	}
	defer lines.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	out := flushing{w}
	_, _ = out.Write(nil)
	_, _ = io.Copy(out, lines) // it ends when either side has gone
}

// flushing sends each write at once, and gives up on a reader that has stalled.
type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(data []byte) (int, error) {
	stream := http.NewResponseController(f.w)
	_ = stream.SetWriteDeadline(time.Now().Add(time.Minute))
	n, err := f.w.Write(data)
	return n, errors.Join(err, stream.Flush())
}
