package controlplane

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheUnitsDoNotFindAProgramInTheHome(t *testing.T) {
	home, system := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+":"+system)
	for _, path := range []string{filepath.Join(home, "restic"), filepath.Join(home, "go"), filepath.Join(system, "go")} {
		if err := os.WriteFile(path, nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	withUnits := &exam{hasUnits: true}
	if withUnits.outsideHome("restic") == nil {
		t.Error("a program that is only in the home passes")
	}
	if err := withUnits.outsideHome("go"); err != nil {
		t.Error(err)
	}
	if err := new(exam).outsideHome("restic"); err != nil {
		t.Error(err)
	}
}
