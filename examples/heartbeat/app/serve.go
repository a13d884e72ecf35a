package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

//go:embed manifest.json console/index.html console/console.js
var content embed.FS

const keptAuditEntries = 1000

func serve(ctx context.Context, s *store) error {
	guard, err := newGuard(ctx, os.Getenv("PORTAL_KEYS"))
	if err != nil {
		return err
	}
	reading := func(show func(settings) any) http.Handler {
		return guard.admin(func(*http.Request, string) (int, any) {
			current, err := s.settings()
			if err != nil {
				return http.StatusInternalServerError, err
			}
			return http.StatusOK, show(current)
		})
	}
	console, _ := fs.Sub(content, "console")
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/zaentrum-capability.json", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, content, "manifest.json")
	})
	routes.Handle("GET /embed/", http.StripPrefix("/embed", http.FileServerFS(console)))
	routes.Handle("GET /api/settings", reading(settings.public))
	routes.Handle("PATCH /api/settings", guard.admin(s.patch))
	routes.Handle("GET /api/audit", reading(func(current settings) any { return current.Audit }))
	routes.Handle("GET /api/setup", reading(func(current settings) any {
		var last beat
		if err := s.read("beat.json", &last); err != nil {
			last = beat{Revision: current.Revision, Failure: err.Error()}
		}
		return setupStatus(current, last)
	}))
	server := &http.Server{Addr: cmp.Or(os.Getenv("LISTEN"), ":8080"), Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return server.ListenAndServe()
}

func (s *store) patch(r *http.Request, user string) (int, any) {
	var change edit
	if err := json.NewDecoder(r.Body).Decode(&change); err != nil {
		return http.StatusBadRequest, err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	current, err := s.settings()
	if err != nil {
		return http.StatusInternalServerError, err
	}
	if strings.Trim(r.Header.Get("If-Match"), `"`) != strconv.Itoa(current.Revision) {
		return http.StatusConflict, errors.New("the settings were changed since you read them: load them again")
	}
	changed, faults := change.apply(&current, s.vault)
	if faults != nil {
		return http.StatusUnprocessableEntity, map[string]any{"fieldErrors": faults}
	}
	if changed != nil {
		current.Revision++
		current.Audit = append(current.Audit[max(0, len(current.Audit)+1-keptAuditEntries):], auditEntry{time.Now(), user, changed})
		if err := s.write("settings.json", current); err != nil {
			return http.StatusInternalServerError, err
		}
	}
	return http.StatusOK, current.public()
}
