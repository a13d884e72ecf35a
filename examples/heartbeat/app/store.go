package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"
)

// A store is the addon's volume. The primary writes settings.json, and the worker beat.json.
type store struct {
	dir     string
	vault   vault
	writing sync.Mutex
}

type settings struct {
	Revision int    `json:"revision"`
	URL      string `json:"url"`
	Token    secret `json:"token"`
	Seconds  int    `json:"seconds"`
	// Audit is in the same file, so that no change is stored without its entry. It names fields, never values.
	Audit []auditEntry `json:"audit"`
}

type auditEntry struct {
	At     time.Time `json:"at"`
	User   string    `json:"user"`
	Fields []string  `json:"fields"`
}

// A beat is the worker's last call, made with one revision of the settings.
type beat struct {
	Revision int       `json:"revision"`
	At       time.Time `json:"at"`
	Failure  string    `json:"failure"`
}

func (s *store) settings() (settings, error) {
	current := settings{Seconds: 300, Audit: []auditEntry{}}
	err := s.read("settings.json", &current)
	return current, err
}

func (s *store) read(name string, value any) error {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func (s *store) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(s.dir, name), data, 0o600, renameio.WithTempDir(s.dir))
}
