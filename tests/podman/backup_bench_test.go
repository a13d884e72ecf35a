package podman

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"mothership/internal/files/mirror"
	"mothership/tests/harness"
)

// BenchmarkBackup sets a backup and a recovery of the 2 GB volume beside bare restic.
func BenchmarkBackup(b *testing.B) {
	d := newLoadedDisk(b, "ext4", smallFiles, smallSize)
	for i := range largeFiles {
		d.scribble(d.large(i), 0, largeSize)
	}
	bare := func(args ...string) {
		d.Run("restic", append([]string{"-q", "-r", "bare", "-p", "password.txt"}, args...)...)
	}
	d.setUpBackups("repo")
	bare("init")
	var ours, theirs, frozen []time.Duration
	for range 4 { // the first round is the first backup
		d.changeBoth()
		harness.Must(b, mirror.Sync(d.volumes))
		theirs = append(theirs, timeOf(func() { bare("backup", d.data("")) }))
		var result struct {
			Results []struct{ FrozenSeconds float64 }
		}
		untouched := d.untouched("web")
		ours = append(ours, timeOf(func() {
			harness.Must(b, json.Unmarshal([]byte(d.Run("backup-manager", "run", "--json").Stdout), &result))
		}))
		frozen = append(frozen, time.Duration(result.Results[0].FrozenSeconds*float64(time.Second)))
		untouched()
	}
	b.ReportMetric(harness.Ratio(harness.Middle(frozen[1:]), harness.Middle(theirs[1:])), "frozen-x-restic")
	b.ReportMetric(harness.Ratio(harness.Middle(ours[1:]), harness.Middle(theirs[1:])), "backup-x-restic")

	b.Logf("frozen %s, backup %s, restic %s", frozen, ours, theirs)

	wipe := func() {
		d.Run("sh", "-ec", d.own(`rm -rf config/.state; p="podman --url unix://$0"; $p rm -f -t 0 @-web
			$p network rm @-default; $p volume rm $($p volume ls -q | grep @)`), d.socket)
		harness.Must(b, mirror.Sync(d.volumes))
	}
	wipe()
	byHand := timeOf(func() {
		d.update()
		bare("restore", "latest:"+d.data(""), "--target", d.data(""))
		harness.Must(b, mirror.Sync(d.volumes))
	})
	wipe()
	harness.Must(b, os.RemoveAll(d.Path("config")))
	recovery := timeOf(func() { d.door(0, "recover repo --password-file password.txt --yes") })
	b.ReportMetric(harness.Ratio(recovery, byHand), "recover-x-restic")
}
