package repo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mothership/internal/files"
	"mothership/internal/site"
	"mothership/tests/harness"
)

func TestSpellingsOfOneOrigin(t *testing.T) {
	for _, address := range []string{
		"https://Git.example/team/mods.git", "git@git.example:team/mods.git", "ssh://git@git.example:22/team/mods", "https://me:token@git.example/team/mods/",
	} {
		if !SameOrigin(address, "git.example/team/mods") || SameOrigin(address, "git.example/team/other") || NameOf(address) != "mods" {
			t.Errorf("%s is read as %s", address, canonical(address))
		}
	}
	if got := expand("git.example:8443/team/mods"); got != "https://git.example:8443/team/mods.git" {
		t.Error(got)
	}
}

func TestRelativeAddressesStayOnTheirServer(t *testing.T) {
	for parent, want := range map[string]string{
		"https://git.example/team/mods.git": "https://git.example/team/lib", "git@git.example:team/mods": "git@git.example:team/lib",
		"file:///srv/mods/": "file:///srv/lib", "/srv/mods": "/srv/lib", "https://me:token@git.example": "https://me:token@git.example/lib",
	} {
		if got := resolve(parent, "../lib"); got != want {
			t.Errorf("from %s: got %s, want %s", parent, got, want)
		}
	}
}

func TestAMoveThatWasCutShortIsFinished(t *testing.T) {
	s := harness.NewSite(t, "")
	for _, name := range []string{"a", "b", "gone"} {
		s.Write("up/"+name, "old")
	}
	s.Publish("up")
	r := site.Repository{Name: "r", URL: s.Path("up"), Path: s.Path("checkout")}
	_, err := Obtain(t.Context(), r)
	harness.Must(t, err)
	s.Write("up/a", "new text")
	s.Write("up/b", "new text")
	harness.Must(t, os.Remove(s.Path("up/gone")))
	s.Publish("up")
	synced, err := Sync(t.Context(), r, SyncOptions{})
	harness.Must(t, err)

	// As a kill leaves it: HEAD moved, the index and one file torn, the others old. And then an edit.
	pending := pendingMove{Branch: "main", From: synced.From, To: synced.To}
	harness.Must(t, files.WriteJSON(filepath.Join(r.Path, ".git/mothership-move.json"), pending, files.Public))
	for name, content := range map[string]string{".git/index": "DIRC", "a": "new t", "b": "my edit", "gone": "old", "untracked": "mine"} {
		s.Write("checkout/"+name, content)
	}
	if _, err = Sync(t.Context(), r, SyncOptions{}); err == nil || !strings.Contains(err.Error(), "edited files: b.") {
		t.Fatal(err)
	}
	s.Write("checkout/b", "old")
	_, err = Sync(t.Context(), r, SyncOptions{})
	harness.Must(t, err)
	if status := s.Run("git", "-C", "checkout", "status", "--porcelain").Stdout; status != "?? untracked\n" || s.Read("checkout/a") != "new text" {
		t.Error(status)
	}
}
