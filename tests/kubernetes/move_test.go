package kubernetes

import (
	"strings"
	"testing"

	"mothership/internal/site/problem"
	"mothership/tests/harness"
)

func TestAModuleMovesToTheClusterAndIsRolledBackThere(t *testing.T) {
	t.Parallel()
	s := newShop(t, "podman")
	s.says(1, "module move shop --to kubernetes", "backup init")
	s.setUpBackups()
	s.says(1, "module move shop --to podman", "runs on Podman already")
	s.says(0, "module move shop --to kubernetes", "runs on Kubernetes, with its data", "mothership podman remove shop")
	s.is(1, "one")
	s.says(0, "podman status", "exited")
	s.exec("echo two >>/data/rows")

	s.release(2, migratesAndDies)
	night := s.Expect(1, "update-tappaas", "run").String()
	harness.Contains(t, night, "kubernetes:topology", "rolled back to version 1 (config and data)", "the key *** is refused")
	s.is(1, "one two")
	s.remedies(problem.LeftBehind)

	// A cluster that does not answer is one problem, and its module is unknown.
	reachable := s.Read("kubeconfig")
	s.Write("kubeconfig", strings.Replace(reachable, ":6443", ":1", 1))
	s.says(1, "status", "The cluster cannot be seen", "unknown")
	s.Write("kubeconfig", reachable)
	if p := s.problemOf(problem.ClusterDown); p != nil {
		t.Fatalf("it stays: %+v", p)
	}
}

func TestAMoveThatFailsOrIsKilledLeavesTheAppWhereItWas(t *testing.T) {
	t.Parallel()
	s := newShop(t, "podman")
	s.setUpBackups()
	s.Write("up/shop/test.sh", "#!/bin/sh\n[ -e \"$WORK/config/.state/kubernetes/homes/shop\" ] || exit 0\n"+
		"[ ! -e \"$WORK/hang\" ] || { touch \"$WORK/hangs\"; exec sleep 60; }\n[ -e \"$WORK/pass\" ]\n")
	s.release(2, "")
	s.Run("update-tappaas", "run")
	s.says(1, "module move shop --to kubernetes", "on Kubernetes it fails its tests: test.sh", "It runs on Podman as before")
	s.is(2, "one")
	s.exec("echo two >>/data/rows")

	s.Start("podman-controller", "watch")
	s.Write("hang", "")
	killed := s.Start("mothership", "module", "move", "shop", "--to", "kubernetes")
	s.await("it is tested on the cluster", func() bool { return s.Try("test", "-e", "hangs").Status == 0 })
	harness.Must(t, killed.Process.Kill())
	s.await("the watcher has brought it back", func() bool { return strings.Contains(s.Read("mail"), "its move to Kubernetes was interrupted") })
	s.is(2, "one two")
	s.says(0, "kubernetes status", "0/0 exited")

	s.Run("mv", "hang", "pass")
	s.says(0, "module move shop --to kubernetes")
	s.exec("echo three >>/data/rows")
	s.says(0, "module move shop --to podman", "runs on Podman, with its data", "is set aside")
	s.is(2, "one two three")
	s.Run("update-tappaas", "run")
	s.is(2, "one two three")
	s.remedies(problem.LeftBehind)
}
