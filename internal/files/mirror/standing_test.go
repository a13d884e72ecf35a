package mirror

import (
	"errors"
	"testing"
)

func TestARenewedCopyHasJustWhatTheTreeHas(t *testing.T) {
	live, store := temp(t), temp(t)
	renew := func(skip ...string) int64 {
		s, err := Renew(Tree{Path: live, Skip: skip}, store)
		must(t, err)
		must(t, s.Precopy(new(Progress)))
		files, err := s.Settle(new(Progress))
		must(t, errors.Join(err, s.Seal()))
		return files
	}
	shell(t, live, "mkdir -p a/cache; echo 1 | tee a/cache/x changed deleted kept; touch -d 2001-01-01 changed")
	age(t)
	renew()
	shell(t, live, "echo 2 >changed; touch -d 2001-01-01 changed; rm deleted")
	if files := renew("/a/cache"); files != 2 {
		t.Errorf("it counts %d files", files)
	}
	shell(t, store+"/data", `find . -type f | sort | xargs grep . | xargs | tee /dev/stderr | grep -qx './changed:2 ./kept:1'`)
}

func TestAnotherFolderAtAPathHasAnotherIdentity(t *testing.T) {
	dir, store := temp(t), temp(t)
	after := func(script string) string {
		shell(t, dir, script)
		size, err := NewSnapshot(Tree{Path: dir + "/live"}, store, "").Measure(0)
		must(t, err)
		return size.Identity
	}
	if first, filled, other := after("mkdir live"), after("touch live/a"), after("mv live away; mkdir live"); first != filled || first == other {
		t.Error(first, filled, other)
	}
}
